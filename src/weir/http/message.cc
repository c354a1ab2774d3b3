#include "weir/http/message.h"

#include "weir/http/json_text.h"

namespace weir::http {
namespace {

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

}  // namespace

Response error_response(int status, std::string_view message) {
  Response response{.status = status, .json = R"({"error":)"};
  append_json_string(message, response.json);
  response.json += '}';
  return response;
}

Response error_response(const Error& error) {
  return error_response(status_of(error.code), error.message);
}

}  // namespace weir::http
