#pragma once

#include <string>

#include "weir/server/paddle.h"

// Paddle Serving's messages as bRPC writes them in JSON: with the fields' own names, 64-bit
// integers as numbers, and bytes in base64.
namespace weir::http {

// The body must have kBodySlack spare capacity.
Result<PaddleRequest> decode_paddle(const std::string& body);

Result<std::string> encode_paddle(const PaddleReply& reply);

}  // namespace weir::http
