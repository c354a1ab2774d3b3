// Cohere's rerank and embed. Jina's rerank is Cohere's first version, with a little more in its
// reply.

#include <algorithm>
#include <array>

#include "weir/base/text.h"
#include "weir/server/http/task_fields.h"
#include "weir/server/http/task_json.h"

namespace weir::http {
namespace {

using simdjson::dom::element;

// Those that need no calibration.
enum class VectorType : std::uint8_t { floats, base64, binary, ubinary };
constexpr std::array<std::string_view, 4> kVectorTypes = {"float", "base64", "binary", "ubinary"};

struct CohereFormat {
  std::string id;
  int version;
  std::vector<Text> texts;  // To give back.
  std::size_t top = 0;
  std::vector<VectorType> types;
};

void open_reply(const CohereFormat& format, std::string& out) {
  append_json_string(format.id, out.append(R"({"id":)"));
}

void close_reply(const CohereFormat& format, const TaskReply& reply, std::string& out) {
  append_json_string(reply.model, out.append(R"(,"model":)"));
  out +=
      std::format(R"(,"usage":{{"total_tokens":{0}}},"meta":{{"api_version":{{"version":"{1}"}},)"
                  R"("billed_units":{{"input_tokens":{0}}}}}}})",
                  reply.tokens, format.version);
}

void write_results(const CohereFormat& format, const TaskReply& reply, std::string& out) {
  const auto& scores = std::get<Scores>(reply.result);
  open_reply(format, out);
  append_array(best_texts(scores, format.top), out.append(R"(,"object":"list","results":)"),
               [&](std::size_t index) {
                 out += std::format(R"({{"index":{},"relevance_score":)", index);
                 append_float(scores.values.elements<float>()[index], out);
                 if (!format.texts.empty()) {
                   append_json_string(std::get<std::string>(format.texts[index]),
                                      out.append(R"(,"document":{"text":)"));
                   out += '}';
                 }
                 out += '}';
               });
  close_reply(format, reply, out);
}

// Eight signs to a byte, the first in its highest bit.
void append_signs(FloatRow row, int offset, std::string& out) {
  append_array(row | std::views::chunk(8), out, [&](const auto& eight) {
    int byte = 0;
    for (int bit = 128; const float value : eight) {
      if (value > 0) byte += bit;
      bit /= 2;
    }
    out += std::to_string(byte + offset);
  });
}

void write_typed_vectors(const CohereFormat& format, const TaskReply& reply, std::string& out) {
  const Tensor& values = std::get<Embeddings>(reply.result).values;
  open_reply(format, out);
  append_array(format.texts, out.append(R"(,"texts":)"),
               [&](const Text& text) { append_json_string(std::get<std::string>(text), out); });
  if (format.types.empty()) {
    append_rows(values, out.append(R"(,"response_type":"embeddings_floats","embeddings":)"));
    return close_reply(format, reply, out);
  }
  out += R"(,"response_type":"embeddings_by_type","embeddings":{)";
  for (const VectorType type : format.types) {
    out += std::format("\"{}\":", kVectorTypes.at(std::to_underlying(type)));
    append_array(rows_of(values), out, [&](FloatRow row) {
      if (type == VectorType::floats) return append_floats(row, out);
      if (type == VectorType::base64) return append_base64(row, out);
      append_signs(row, type == VectorType::binary ? -128 : 0, out);
    });
    out += ',';
  }
  out.back() = '}';
  close_reply(format, reply, out);
}

Result<Text> read_document(element value, std::string_view key) {
  if (element text; value.at_key("text").get(text) == simdjson::SUCCESS) {
    return read_string(text, key);
  }
  return read_string(value, key);
}

// Unless the field is absent, or holds what Weir does anyway.
Status refuse_field(const Fields& body, std::string_view key, std::string_view usual = "") {
  const auto value = body.find(key);
  if (!value || simdjson::minify(*value) == usual) return {};
  return invalid("\"{}\" is not supported", key);
}

Result<TaskCall> decode_documents(const Incoming& incoming, int version) {
  BodyParser parser;
  WEIR_LET(const Fields body, parser.parse(incoming.request.body));
  WEIR_TRY(refuse_field(body, "rank_fields", R"(["text"])"));
  WEIR_TRY(refuse_field(body, "max_chunks_per_doc", "1"));
  WEIR_TRY(refuse_field(body, "relevant_spans", "false"));
  WEIR_TRY(refuse_field(body, "return_embeddings", "false"));
  WEIR_LET(TaskCall call, begin_lenient_call(body, Task::rerank));
  TaskRequest& request = call.request;
  WEIR_LET(request.query, body.required<std::string_view>("query"));
  WEIR_LET(request.texts, read_texts(body, "documents", read_document));
  WEIR_TRY(read_count(body, "max_tokens_per_doc", request.max_ranked_tokens));
  CohereFormat format{incoming.id, version};
  WEIR_LET(format.top, read_top(body, "top_n"));
  bool returned = version == 1;  // As Jina does.
  WEIR_TRY(read_flag(body, "return_documents", returned));
  if (returned) format.texts = request.texts;
  call.repeated_bytes = returned ? request.bytes() : 0;
  call.write = std::bind_front(write_results, std::move(format));
  return call;
}

// Each of "inputs" has a list of parts, and Weir's models take one.
Status read_contents(simdjson::dom::array inputs, TaskRequest& request) {
  if (inputs.size() > kMaxTexts) return invalid("\"inputs\" may have {} items", kMaxTexts);
  for (const element input : inputs) {
    element part;
    if (input.at_pointer("/content/1").error() == simdjson::SUCCESS) {
      return invalid("each of \"inputs\" must have one text or one image for its \"content\"");
    }
    if (input.at_pointer("/content/0/image_url/url").get(part) == simdjson::SUCCESS) {
      WEIR_LET_IN(std::format("image {}", request.count()), auto file, read_image(part));
      request.images.push_back(std::move(file));
    } else {
      if (input.at_pointer("/content/0/text").get(part) != simdjson::SUCCESS) part = input;
      WEIR_LET(request.texts.emplace_back(), read_string(part, "inputs"));
    }
  }
  return {};
}

Status read_cohere_inputs(const Fields& body, TaskRequest& request) {
  const auto holds = [&](std::string_view key) {
    const auto value = body.find(key);
    return value && !(value->is_array() && value->get_array().size() == 0);
  };
  if (holds("images")) {
    WEIR_LET(request.images, read_images(body, "images"));
  }
  if (holds("texts") || (!holds("images") && !holds("inputs"))) {
    WEIR_LET(request.texts, read_texts(body, "texts", read_string));
  }
  WEIR_LET(const auto inputs, body.optional<simdjson::dom::array>("inputs"));
  if (inputs) WEIR_TRY(read_contents(*inputs, request));
  if (request.texts.empty() || request.images.empty()) return {};
  return invalid("a request can't mix images with texts");
}

// The names that models give their prompts for each of Cohere's kinds of input.
Status read_input_type(const Fields& body, TaskRequest& request) {
  constexpr std::array<std::string_view, 5> kKinds = {"search_query", "search_document",
                                                      "classification", "clustering", "image"};
  WEIR_LET(const auto kind, read_word(body, "input_type", kKinds));
  if (kind) request.likely_prompts = {std::string(kKinds.at(*kind))};
  if (kind == 0) request.likely_prompts.emplace_back("query");
  if (kind == 1) request.likely_prompts.append_range(std::array{"document", "passage", "corpus"});
  return {};
}

Result<std::vector<VectorType>> read_vector_types(const Fields& body) {
  WEIR_LET(const auto names, body.optional<simdjson::dom::array>("embedding_types"));
  std::vector<VectorType> types;
  if (!names) return types;
  for (const element name : *names) {
    const auto* const found =
        std::ranges::find(kVectorTypes, name.is_string() ? name.get_string().value_unsafe() : "");
    if (found == kVectorTypes.end()) {
      return invalid("\"embedding_types\" may hold {}, got {}",
                     comma_list(kVectorTypes, std::identity()), describe(name));
    }
    const auto type = static_cast<VectorType>(found - kVectorTypes.begin());
    if (!std::ranges::contains(types, type)) types.push_back(type);
  }
  return types;
}

Result<TaskCall> decode_typed(const Incoming& incoming, int version) {
  constexpr std::array<std::string_view, 3> kCuts = {"END", "START", "NONE"};
  BodyParser parser;
  WEIR_LET(const Fields body, parser.parse(incoming.request.body));
  WEIR_LET(TaskCall call, begin_call(body, Task::embed));
  TaskRequest& request = call.request;
  WEIR_TRY(read_cohere_inputs(body, request));
  WEIR_TRY(read_input_type(body, request));
  WEIR_LET(request.prompt_name, body.optional<std::string_view>("prompt_name"));
  WEIR_TRY(read_count(body, "output_dimension", request.dimensions));
  WEIR_TRY(read_count(body, "max_tokens", request.max_length));
  WEIR_LET(const auto cut, read_word(body, "truncate", kCuts));
  if (cut) {
    request.truncate = cut != 2;
    request.cut_from = cut == 1 ? Side::left : Side::right;
  }
  CohereFormat format{incoming.id, version, request.texts};
  WEIR_LET(format.types, read_vector_types(body));
  if (format.types.empty() && version == 2) format.types = {VectorType::floats};
  call.repeated_bytes = request.texts.empty() ? 0 : request.bytes();
  call.write = std::bind_front(write_typed_vectors, std::move(format));
  return call;
}

}  // namespace

Result<TaskCall> decode_rerank_v1(const Incoming& incoming) {
  return decode_documents(incoming, 1);
}
Result<TaskCall> decode_rerank_v2(const Incoming& incoming) {
  return decode_documents(incoming, 2);
}
Result<TaskCall> decode_embed_v1(const Incoming& incoming) { return decode_typed(incoming, 1); }
Result<TaskCall> decode_embed_v2(const Incoming& incoming) { return decode_typed(incoming, 2); }

// Cohere's clients read the first of these, and Jina's the second.
Response cohere_error(const Error& error) {
  Response response{
      .status = status_of(error.code), .body = R"({"message":)", .error = error.message};
  append_json_string(error.message, response.body);
  append_json_string(error.message, response.body.append(R"(,"detail":)"));
  response.body += '}';
  return response;
}

}  // namespace weir::http
