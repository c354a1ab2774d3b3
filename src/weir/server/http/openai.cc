// OpenAI's embeddings API.

#include <array>

#include "weir/server/http/task_fields.h"
#include "weir/server/http/task_json.h"

namespace weir::http {
namespace {

void write_embeddings(bool base64, const TaskReply& reply, std::string& out) {
  out += R"({"object":"list","data":)";
  std::size_t index = 0;
  append_array(rows_of(std::get<Embeddings>(reply.result).values), out, [&](FloatRow row) {
    out += std::format(R"({{"object":"embedding","index":{},"embedding":)", index++);
    base64 ? append_base64(row, out) : append_floats(row, out);
    out += '}';
  });
  out += R"(,"model":)";
  append_json_string(reply.model, out);
  out += std::format(R"(,"usage":{{"prompt_tokens":{0},"total_tokens":{0}}}}})", reply.tokens);
}

}  // namespace

Result<TaskCall> decode_embeddings(const Incoming& incoming) {
  constexpr std::array<std::string_view, 2> kFormats = {"float", "base64"};
  BodyParser parser;
  WEIR_LET(const Fields body, parse_body(incoming, parser));
  WEIR_LET(const auto format, read_word(body, "encoding_format", kFormats));
  WEIR_LET(TaskCall call, begin_lenient_call(body, Task::embed));
  WEIR_TRY(read_inputs(incoming, body, "input", call.request, read_string_or_ids,
                       &simdjson::dom::element::is_number));
  call.request.doubt_ids = true;
  call.write = std::bind_front(write_embeddings, format == 1);
  return call;
}

Response openai_error(const Error& error) {
  Response response{
      .status = status_of(error.code), .body = R"({"error":{"message":)", .error = error.message};
  append_json_string(error.message, response.body);
  response.body += std::format(R"(,"type":"{}","param":null,"code":null}}}})",
                               response.status < 500 ? "invalid_request_error" : "server_error");
  return response;
}

}  // namespace weir::http
