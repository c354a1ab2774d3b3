#include "weir/http/message.h"

#include "weir/base/text.h"
#include "weir/http/json_text.h"

namespace weir::http {

Status require_uncompressed(const Request& request) {
  if (!request.content_encoding.empty() &&
      !equal_ignoring_case(request.content_encoding, "identity")) {
    return fail(Code::unsupported,
                "Content-Encoding {} is not supported; send the body uncompressed",
                quote(request.content_encoding));
  }
  return {};
}

int status_of(Code code) {
  // clang-format off
  switch (code) {
    case Code::invalid:     return 400;
    case Code::not_found:   return 404;
    case Code::unsupported: return 501;
    case Code::unavailable:
    case Code::timed_out:
    case Code::cancelled:   return 503;
    case Code::internal:    break;
  }
  // clang-format on
  return 500;
}

Response error_response(int status, std::string_view message) {
  Response response{.status = status, .json = R"({"error":)"};
  append_json_string(message, response.json);
  response.json += '}';
  return response;
}

Response error_response(const Error& error) {
  return error_response(status_of(error.code), error.message);
}

Response wrong_method(const Request& request, std::string_view allowed) {
  Response response = error_response(405, std::format("{} takes {}, not {}", quote(request.target),
                                                      allowed, quote(request.method)));
  response.allow = allowed;
  return response;
}

}  // namespace weir::http
