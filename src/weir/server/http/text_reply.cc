#include "weir/server/http/text_reply.h"

#include <boost/beast/core/detail/base64.hpp>
#include <ranges>

#include "weir/server/http/json_tensor.h"
#include "weir/server/http/json_text.h"
#include "weir/tasks/text/text_processor.h"
#include "weir/tasks/text/vectors.h"

namespace weir::http {
namespace {

using Style = TextFormat::Style;
using Row = std::span<const float>;

template <typename Range, typename Append>
void append_array(Range&& items, std::string& out, const Append& append) {
  out += '[';
  for (const auto& item : items) {
    append(item);
    out += ',';
  }
  if (out.back() == ',') out.pop_back();
  out += ']';
}

auto rows_of(const Tensor& values) {
  return values.elements<float>() | std::views::chunk(values.shape().back()) |
         std::views::transform([](auto row) { return Row(row); });
}

void append_floats(Row row, std::string& out) {
  append_array(row, out, [&](float value) { append_float(value, out); });
}

void append_base64(Row row, std::string& out) {
  namespace base64 = boost::beast::detail::base64;
  const std::size_t start = out.size() + 1;
  out.append(base64::encoded_size(row.size_bytes()) + 2, '"');
  base64::encode(&out[start], row.data(), row.size_bytes());
}

void append_openai(const TextReply& reply, bool base64, std::string& out) {
  out += R"({"object":"list","data":)";
  std::size_t index = 0;
  append_array(rows_of(reply.values), out, [&](Row row) {
    out += std::format(R"({{"object":"embedding","index":{},"embedding":)", index++);
    base64 ? append_base64(row, out) : append_floats(row, out);
    out += '}';
  });
  out += R"(,"model":)";
  append_json_string(reply.model, out);
  out += std::format(R"(,"usage":{{"prompt_tokens":{0},"total_tokens":{0}}}}})", reply.tokens);
}

void append_ranks(const TextReply& reply, const TextFormat& format, std::string& out) {
  const Row scores = reply.values.elements<float>();
  const std::span texts = format.texts;
  const auto best = ranking(reply.logits.elements<float>());
  append_array(best | std::views::take(format.top_n), out, [&](std::size_t index) {
    out += std::format(R"({{"index":{},"score":)", index);
    append_float(scores[index], out);
    if (!texts.empty()) append_json_string(texts[index], out.append(R"(,"text":)"));
    out += '}';
  });
}

void append_labels(const TextReply& reply, std::int64_t text, std::string& out) {
  const Row scores = rows_of(reply.values)[text];
  append_array(ranking(rows_of(reply.logits)[text]), out, [&](std::size_t index) {
    append_float(scores[index], out.append(R"({"score":)"));
    append_json_string(reply.text->config().label(index), out.append(R"(,"label":)"));
    out += '}';
  });
}

void append_token(const Token& token, std::string& out) {
  append_json_string(token.text, out.append(std::format(R"({{"id":{},"text":)", token.id)));
  out += token.special
             ? R"(,"special":true,"start":null,"stop":null})"
             : std::format(R"(,"special":false,"start":{},"stop":{}}})", token.start, token.stop);
}

}  // namespace

Response encode_text(const TextReply& reply, const TextFormat& format) {
  Response response{.model = reply.model, .model_version = reply.version};
  std::string& out = response.body;
  switch (format.style) {
    case Style::openai_floats:
    case Style::openai_base64:
      append_openai(reply, format.style == Style::openai_base64, out);
      break;
    case Style::vectors:
      append_array(rows_of(reply.values), out, [&](Row row) { append_floats(row, out); });
      break;
    case Style::ranks:
      append_ranks(reply, format, out);
      break;
    case Style::labels:
      append_labels(reply, 0, out);
      break;
    case Style::label_lists:
      append_array(std::views::iota(std::int64_t{0}, reply.values.shape().front()), out,
                   [&](std::int64_t text) { append_labels(reply, text, out); });
      break;
  }
  return response;
}

Response encode_tokens(const TokenizeReply& reply) {
  Response response{.model = reply.model, .model_version = reply.version};
  std::string& out = response.body;
  append_array(reply.texts, out, [&](const std::vector<Token>& tokens) {
    append_array(tokens, out, [&](const Token& token) { append_token(token, out); });
  });
  return response;
}

Response openai_error(const Error& error) {
  Response response{
      .status = status_of(error.code), .body = R"({"error":{"message":)", .error = error.message};
  append_json_string(error.message, response.body);
  response.body += std::format(R"(,"type":"{}","param":null,"code":null}}}})",
                               response.status < 500 ? "invalid_request_error" : "server_error");
  return response;
}

Response tei_error(const Error& error) {
  Response response = error_response(error);
  std::string_view type = response.status == 503 ? "Overloaded" : "Validation";
  if (response.status == 500) type = "Backend";
  response.body.pop_back();
  response.body += std::format(R"(,"error_type":"{}"}})", type);
  return response;
}

}  // namespace weir::http
