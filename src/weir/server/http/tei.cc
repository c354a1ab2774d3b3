// The routes of text-embeddings-inference.

#include <numeric>

#include "weir/server/http/task_fields.h"
#include "weir/server/http/task_json.h"

namespace weir::http {
namespace {

using simdjson::dom::element;

void write_vectors(const TaskReply& reply, std::string& out) {
  append_rows(std::get<Embeddings>(reply.result).values, out);
}

void write_token_vectors(const TaskReply& reply, std::string& out) {
  append_array(std::get<TokenVectors>(reply.result).texts, out,
               [&](const Tensor& rows) { append_rows(rows, out); });
}

void write_sparse_vectors(const TaskReply& reply, std::string& out) {
  append_array(std::get<ListOfEach<SparseValue>>(reply.result), out, [&](const auto& values) {
    append_array(values, out, [&](const SparseValue& each) {
      append_float(each.value, out.append(std::format(R"({{"index":{},"value":)", each.index)));
      out += '}';
    });
  });
}

// The vectors have a length of 1.
void write_cosines(const TaskReply& reply, std::string& out) {
  const auto rows = rows_of(std::get<Embeddings>(reply.result).values);
  append_array(rows | std::views::drop(1), out, [&](FloatRow row) {
    append_float(
        static_cast<float>(std::inner_product(row.begin(), row.end(), rows.front().begin(), 0.0)),
        out);
  });
}

void write_ranks(std::size_t top, const std::vector<Text>& texts, const TaskReply& reply,
                 std::string& out) {
  const auto& scores = std::get<Scores>(reply.result);
  append_array(best_texts(scores, top), out, [&](std::size_t index) {
    out += std::format(R"({{"index":{},"score":)", index);
    append_float(scores.values.elements<float>()[index], out);
    if (!texts.empty()) {
      append_json_string(std::get<std::string>(texts[index]), out.append(R"(,"text":)"));
    }
    out += '}';
  });
}

void append_token(const Token& token, std::string& out) {
  append_json_string(token.text, out.append(std::format(R"({{"id":{},"text":)", token.id)));
  out += token.special
             ? R"(,"special":true,"start":null,"stop":null})"
             : std::format(R"(,"special":false,"start":{},"stop":{}}})", token.start, token.stop);
}

void write_tokens(const TaskReply& reply, std::string& out) {
  append_array(std::get<ListOfEach<Token>>(reply.result), out,
               [&](const std::vector<Token>& tokens) {
                 append_array(tokens, out, [&](const Token& token) { append_token(token, out); });
               });
}

void write_texts(const TaskReply& reply, std::string& out) {
  append_array(std::get<std::vector<std::string>>(reply.result), out,
               [&](const std::string& text) { append_json_string(text, out); });
}

Result<Text> read_only_ids(element value, std::string_view key) {
  if (simdjson::dom::array ids; value.get(ids) == simdjson::SUCCESS) return read_integers(ids, key);
  return invalid("\"{}\" must hold token ids, got {}", key, describe(value));
}

Result<TaskCall> decode_vectors(const Incoming& incoming, Task task, TaskCall::Writer write) {
  BodyParser parser;
  WEIR_LET(const Fields body, parse_body(incoming, parser));
  WEIR_LET(TaskCall call, begin_lenient_call(body, task));
  WEIR_TRY(
      read_inputs(incoming, body, "inputs", call.request, read_string_or_ids, &element::is_number));
  call.write = std::move(write);
  return call;
}

}  // namespace

Result<TaskCall> decode_embed(const Incoming& incoming) {
  return decode_vectors(incoming, Task::embed, write_vectors);
}

Result<TaskCall> decode_embed_all(const Incoming& incoming) {
  return decode_vectors(incoming, Task::embed_tokens, write_token_vectors);
}

Result<TaskCall> decode_embed_sparse(const Incoming& incoming) {
  return decode_vectors(incoming, Task::embed_sparse, write_sparse_vectors);
}

Result<TaskCall> decode_similarity(const Incoming& incoming) {
  BodyParser parser;
  WEIR_LET(const Fields body, parser.parse(incoming.request.body));
  WEIR_LET(TaskCall call, begin_lenient_call(body, Task::embed));
  WEIR_LET(const auto parameters, body.optional<simdjson::dom::object>("parameters"));
  WEIR_TRY(read_task_options(Fields(parameters), call.request));
  WEIR_LET(const Fields inputs, body.required<simdjson::dom::object>("inputs").transform(
                                    [](auto it) { return Fields(it); }));
  if (holds_images(incoming, inputs, "source_sentence") ||
      holds_images(incoming, inputs, "sentences") || holds_images(incoming, body, "inputs")) {
    return invalid(
        "similarity takes only texts; embed the images and the texts, and multiply their vectors");
  }
  WEIR_LET(const auto source, inputs.required<std::string_view>("source_sentence"));
  WEIR_LET(call.request.texts, read_texts(inputs, "sentences", read_string));
  call.request.texts.emplace(call.request.texts.begin(), std::string(source));
  call.request.normalize = true;
  call.write = write_cosines;
  return call;
}

Result<TaskCall> decode_rerank(const Incoming& incoming) {
  std::optional<BodyParser> parser(std::in_place);
  WEIR_LET(const Fields body, parser->parse(incoming.request.body));
  // infinity and llama.cpp have Jina's API at this path.
  if (body.find("documents") && !body.find("texts")) {
    parser.reset();
    return decode_rerank_v1(incoming);
  }
  WEIR_LET(TaskCall call, begin_lenient_call(body, Task::rerank));
  WEIR_LET(call.request.query, body.required<std::string_view>("query"));
  WEIR_LET(call.request.texts, read_texts(body, "texts", read_string));
  bool returned = false;
  WEIR_TRY(read_flag(body, "return_text", returned));
  WEIR_LET(const std::size_t top, read_top(body, "top_n"));
  call.repeated_bytes = returned ? call.request.bytes() : 0;
  call.write =
      std::bind_front(write_ranks, top, returned ? call.request.texts : std::vector<Text>());
  return call;
}

Result<TaskCall> decode_predict(const Incoming& incoming) {
  BodyParser parser;
  WEIR_LET(const Fields body, parse_body(incoming, parser));
  WEIR_LET(TaskCall call, begin_lenient_call(body, Task::predict));
  WEIR_TRY(read_inputs(incoming, body, "inputs", call.request, read_string_or_pair,
                       &element::is_string));
  WEIR_LET(const std::size_t top, read_top(body, "top_n"));
  const bool images = !call.request.images.empty();
  const auto inputs = body.find("inputs");
  const bool several = inputs && is_list(*inputs, images ? nullptr : &element::is_string);
  call.request.raw_regression = images;
  call.write = [=](const TaskReply& reply, std::string& out) {
    const auto& scores = std::get<Scores>(reply.result);
    several ? append_label_lists(scores, top, out) : append_labels(scores, 0, top, out);
  };
  return call;
}

Result<TaskCall> decode_tokenize(const Incoming& incoming) {
  BodyParser parser;
  WEIR_LET(const Fields body, parser.parse(incoming.request.body));
  WEIR_LET(TaskCall call, begin_call(body, Task::tokenize));
  WEIR_LET(call.request.texts, read_texts(body, "inputs", read_string));
  WEIR_LET(call.request.prompt_name, body.optional<std::string_view>("prompt_name"));
  WEIR_TRY(read_flag(body, "add_special_tokens", call.request.special_tokens));
  call.write = write_tokens;
  return call;
}

Result<TaskCall> decode_token_ids(const Incoming& incoming) {
  BodyParser parser;
  WEIR_LET(const Fields body, parser.parse(incoming.request.body));
  WEIR_LET(TaskCall call, begin_call(body, Task::decode));
  WEIR_LET(call.request.texts, read_texts(body, "ids", read_only_ids, &element::is_number));
  bool skip = true;
  WEIR_TRY(read_flag(body, "skip_special_tokens", skip));
  call.request.special_tokens = !skip;
  call.write = write_texts;
  return call;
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
