#include "weir/server/http/response_head.h"

#include <boost/beast/http/status.hpp>

#include "weir/base/text.h"

namespace weir::http {

void write_head(const Response& response, RequestParser::Manner manner, std::string& head) {
  namespace beast = boost::beast::http;
  using namespace std::string_view_literals;
  const auto header = [&](std::string_view name, std::string_view value) {
    head.append("\r\n"sv).append(name).append(": "sv).append(value);
  };
  head.assign("HTTP/1.1 ").append(std::to_string(response.status)).append(" ");
  head.append(beast::obsolete_reason(static_cast<beast::status>(response.status)));

  std::size_t length = response.body.size();
  if (response.binary) {
    header(kJsonLengthHeader,
           std::to_string(response.compressed ? response.compressed->json_size : length));
    for (const Tensor& tensor : *response.binary) length += tensor.bytes().size();
  }
  header("Content-Type", response.binary ? "application/octet-stream" : response.content_type);
  if (response.compressed) header("Content-Encoding", response.compressed->coding);
  if (!response.request_id.empty()) header("X-Request-Id", response.request_id);
  if (!response.model.empty()) {
    header("X-Model-Name", percent_encode(response.model));
    header("X-Model-Version", std::to_string(response.model_version));
  }
  if (response.status == 401) header("WWW-Authenticate", "Bearer");
  header("Content-Length", std::to_string(length));
  if (!response.allow.empty()) header("Allow", response.allow);
  head += response.headers;
  if (!manner.keep_alive) header("Connection", "close");
  if (manner.keep_alive && manner.http_1_0) header("Connection", "keep-alive");
  head += "\r\n\r\n";
}

}  // namespace weir::http
