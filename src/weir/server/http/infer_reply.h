#pragma once

#include <string_view>

#include "weir/model/request.h"
#include "weir/server/http/infer_request.h"
#include "weir/server/http/message.h"

namespace weir::http {

Response encode_infer(std::string_view model, const Reply& reply, const ReplyFormat& format,
                      const Extensions& extensions = {});

// The elements that encoding must go through one by one. Binary numbers are not even copied.
std::size_t elements_to_encode(const Reply& reply, const ReplyFormat& format);

}  // namespace weir::http
