#include "weir/server/http/message.h"

#include "weir/base/text.h"
#include "weir/server/http/json_text.h"

namespace weir::http {

std::size_t Response::size() const {
  std::size_t bytes = body.size();
  if (!binary) return bytes;
  for (const Tensor& tensor : *binary) bytes += tensor.bytes().size();
  return bytes;
}

int status_of(Code code) {
  switch (code) {
    case Code::invalid:
      return 400;
    case Code::unauthenticated:
      return 401;
    case Code::forbidden:
      return 403;
    case Code::not_found:
      return 404;
    case Code::too_large:
      return 413;
    case Code::unsupported:
      return 501;
    case Code::unavailable:
    case Code::timed_out:
    case Code::cancelled:
      return 503;
    case Code::exhausted:
      return 507;
    case Code::internal:
      break;
  }
  return 500;
}

Response error_response(int status, std::string_view message) {
  Response response{.status = status, .body = R"({"error":)", .error = std::string(message)};
  append_json_string(message, response.body);
  response.body += '}';
  return response;
}

Response error_response(const Error& error) {
  return error_response(status_of(error.code), error.message);
}

Response wrong_method(const HttpRequest& request, std::string allowed) {
  Response response = error_response(405, std::format("{} takes {}, not {}", quote(request.target),
                                                      allowed, quote(request.method)));
  response.allow = std::move(allowed);
  return response;
}

}  // namespace weir::http
