#pragma once

#include "weir/server/http/message.h"
#include "weir/server/http/text_request.h"

namespace weir::http {

Response encode_text(const TextReply& reply, const TextFormat& format);
Response encode_tokens(const TokenizeReply& reply);

// Each protocol's clients look for the message in a place of their own.
Response openai_error(const Error& error);
Response tei_error(const Error& error);

}  // namespace weir::http
