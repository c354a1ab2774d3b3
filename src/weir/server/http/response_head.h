#pragma once

#include <string>

#include "weir/server/http/message.h"
#include "weir/server/http/request_parser.h"

namespace weir::http {

// Replaces `head` with the status line and headers of a response, reusing its memory.
void write_head(const Response& response, RequestParser::Manner manner, std::string& head);

}  // namespace weir::http
