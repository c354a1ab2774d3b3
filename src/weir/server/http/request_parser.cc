#include "weir/server/http/request_parser.h"

#include <algorithm>
#include <boost/beast/http/basic_parser.hpp>
#include <utility>

#include "weir/base/text.h"
#include "weir/server/access.h"

namespace weir::http {

namespace beast = boost::beast;

// Keeps the few headers that Weir reads, where Beast's own parser would allocate for each.
class RequestParser::Parser final : public beast::http::basic_parser<true> {
 public:
  explicit Parser(std::size_t max_body_bytes) {
    header_limit(kMaxHeaderBytes);
    body_limit(max_body_bytes);
    eager(true);
  }

  HttpRequest request;
  bool http_1_0 = false;
  bool expects_continue = false;

 private:
  using Text = beast::string_view;
  using Field = beast::http::field;
  using ErrorCode = beast::error_code;

  void on_request_impl(beast::http::verb /*verb*/, Text method, Text target, int version,
                       ErrorCode& /*error*/) override {
    request.method = method;
    request.target = target;
    http_1_0 = version < 11;
  }

  void on_field_impl(Field field, Text name, Text value, ErrorCode& /*error*/) override {
    if (field == Field::accept_encoding) request.accept_encoding = value;
    if (field == Field::authorization) request.authorization = value;
    if (field == Field::content_encoding) request.content_encoding = value;
    if (field == Field::content_type) request.content_type = value;
    if (field == Field::host) request.host = value;
    if (field == Field::origin) request.origin = value;
    for (const std::string_view header : kProxyHeaders) {
      if (equal_ignoring_case(name, header)) request.forwarded = true;
    }
    if (field == Field::expect) {
      expects_continue = !http_1_0 && equal_ignoring_case(value, "100-continue");
    }
    if (field != Field::unknown) return;
    if (equal_ignoring_case(name, kJsonLengthHeader)) request.json_length = value;
    if (equal_ignoring_case(name, "X-Api-Key")) request.api_key = value;
    if (equal_ignoring_case(name, "X-Request-Id")) request.request_id = value;
    if (equal_ignoring_case(name, "traceparent")) request.traceparent = value;
    if (equal_ignoring_case(name, "tracestate")) request.tracestate = value;
  }

  void on_body_init_impl(const boost::optional<std::uint64_t>& length,
                         ErrorCode& /*error*/) override {
    // A length is only a claim until the bytes arrive.
    constexpr std::uint64_t kTrustedBytes = 1 << 20;
    request.body.reserve(std::min(length.value_or(0), kTrustedBytes) + kBodySlack);
  }

  std::size_t on_body_impl(Text bytes, ErrorCode& /*error*/) override {
    const std::size_t needed = request.body.size() + bytes.size() + kBodySlack;
    if (request.body.capacity() < needed) {
      request.body.reserve(std::max(needed, 2 * request.body.size()));
    }
    request.body.append(bytes);
    return bytes.size();
  }

  std::size_t on_chunk_body_impl(std::uint64_t /*remaining*/, Text bytes,
                                 ErrorCode& error) override {
    return on_body_impl(bytes, error);
  }

  void on_response_impl(int /*status*/, Text /*reason*/, int /*version*/,
                        ErrorCode& /*error*/) override {}
  void on_trailer_field_impl(Field /*field*/, Text /*name*/, Text /*value*/,
                             ErrorCode& /*error*/) override {}
  void on_header_impl(ErrorCode& /*error*/) override {}
  void on_chunk_header_impl(std::uint64_t /*size*/, Text /*extensions*/,
                            ErrorCode& /*error*/) override {}
  void on_finish_impl(ErrorCode& /*error*/) override {}
};

RequestParser::RequestParser(std::size_t max_body_bytes)
    : max_body_bytes_(max_body_bytes), parser_(std::make_unique<Parser>(max_body_bytes)) {}

RequestParser::~RequestParser() = default;

std::expected<std::size_t, Response> RequestParser::feed(std::string_view bytes) {
  using beast::http::error;
  if (bytes.empty()) return 0;  // Beast would add to a null pointer.
  beast::error_code failure;
  const std::size_t used = parser_->put(boost::asio::buffer(bytes), failure);
  if (failure == error::header_limit) {
    return std::unexpected(error_response(
        431, std::format("the headers exceed the limit of {} bytes", kMaxHeaderBytes)));
  }
  if (!failure || failure == error::need_more) return used;
  if (failure == error::body_limit) {
    return std::unexpected(error_response(
        413, std::format("the body exceeds the limit of {} bytes (--max-body)", max_body_bytes_)));
  }
  return std::unexpected(
      error_response(400, "the request is not valid HTTP/1.1: " + failure.message()));
}

bool RequestParser::take_continue() {
  return parser_->is_header_done() && std::exchange(parser_->expects_continue, false);
}

bool RequestParser::done() const { return parser_->is_done(); }

RequestParser::Manner RequestParser::manner() const {
  return {.keep_alive = parser_->keep_alive(),
          .head_only = parser_->request.method == "HEAD",
          .http_1_0 = parser_->http_1_0};
}

HttpRequest RequestParser::take() {
  return std::move(std::exchange(parser_, std::make_unique<Parser>(max_body_bytes_))->request);
}

}  // namespace weir::http
