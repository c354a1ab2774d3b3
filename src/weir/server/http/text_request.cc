#include "weir/server/http/text_request.h"

#include <algorithm>
#include <array>
#include <utility>

#include "weir/base/text.h"
#include "weir/server/http/json_fields.h"
#include "weir/server/infer_parameters.h"

namespace weir::http {
namespace {

using simdjson::dom::array;
using simdjson::dom::element;
using Style = TextFormat::Style;

// Reads the value at a key as one text.
template <typename T>
using Reader = Result<T> (*)(element, std::string_view key);

Result<std::string> read_string(element value, std::string_view key) {
  if (std::string_view text; value.get(text) == simdjson::SUCCESS) return std::string(text);
  return invalid("\"{}\" must hold strings, got {}", key, describe(value));
}

Result<Text> read_string_or_ids(element value, std::string_view key) {
  if (array ids; value.get(ids) == simdjson::SUCCESS) return read_integers(ids, key);
  if (value.is_string()) return read_string(value, key);
  return invalid("\"{}\" must hold strings or arrays of token ids, got {}", key, describe(value));
}

Result<Text> read_string_or_pair(element value, std::string_view key) {
  array parts;
  if (value.get(parts) != simdjson::SUCCESS) return read_string(value, key);
  if (parts.size() < 1 || parts.size() > 2) {
    return invalid(
        "in \"{}\", an array of strings is one text or a pair, but this has {}; send several texts "
        "as [[\"a\"], [\"b\"], [\"c\"]]",
        key, parts.size());
  }
  WEIR_LET(std::string first, read_string(*parts.begin(), key));
  if (parts.size() == 1) return first;
  WEIR_LET(std::string second, read_string(*++parts.begin(), key));
  return TextPair{std::move(first), std::move(second)};
}

// Whether `value` is a list of texts. An array whose first item `continues` one text is not.
bool is_list(element value, bool (element::*continues)() const noexcept) {
  array items;
  if (value.get(items) != simdjson::SUCCESS) return false;
  return items.size() == 0 || continues == nullptr || !((*items.begin()).*continues)();
}

template <typename T>
Result<std::vector<T>> read_texts(const Fields& body, std::string_view key, Reader<T> read,
                                  bool (element::*continues)() const noexcept = nullptr) {
  WEIR_LET(const element value, body.required<element>(key));
  if (!is_list(value, continues)) {
    WEIR_LET(T text, read(value, key));
    return std::vector<T>{std::move(text)};
  }
  const array items = value.get_array().value_unsafe();
  if (items.size() == 0) return invalid("\"{}\" is empty", key);
  if (items.size() > kMaxTexts) {
    return invalid("\"{}\" has {} texts; the limit is {}", key, items.size(), kMaxTexts);
  }
  std::vector<T> texts;
  for (const element item : items) {
    WEIR_LET(T text, read(item, key));
    texts.push_back(std::move(text));
  }
  return texts;
}

// Whether the key holds the second of two words, and not the first or nothing.
Result<bool> read_either(const Fields& body, std::string_view key, std::string_view usual,
                         std::string_view other) {
  WEIR_LET(const auto given, body.optional<std::string_view>(key));
  const std::string_view word = given.value_or(usual);
  if (equal_ignoring_case(word, usual)) return false;
  if (equal_ignoring_case(word, other)) return true;
  return invalid("\"{}\" must be \"{}\" or \"{}\", got {}", key, usual, other, quote(word));
}

// TEI ignores fields that it doesn't know, and its clients rely on that. These change other
// servers' answers, so their sender would take Weir's for something that it isn't.
Status refuse_foreign_fields(const Fields& body) {
  static constexpr auto kInstead = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"input_type", "prompt_name"},
      {"instruction", "prompt_name"},
      {"prompt", "prompt_name"},
      {"task", "prompt_name"},
      {"output_dimension", "dimensions"},
      {"truncate_dim", "dimensions"},
      {"normalized", "normalize"},
      {"top_k", "top_n"},
  });
  for (const auto& [field, instead] : kInstead) {
    if (body.find(field)) return invalid("\"{}\" is not supported; see \"{}\"", field, instead);
  }
  return {};
}

// The priority and the timeout are where a request of tensors has them.
Status read_scheduling(const Fields& body, Request& options) {
  WEIR_LET(const auto parameters, body.optional<simdjson::dom::object>("parameters"));
  return read_request_parameters("", Fields(parameters), options);
}

Result<TextCall> read_options(const Fields& body, Task task, Style style) {
  WEIR_TRY(refuse_foreign_fields(body));
  TextCall call{.request = {.task = task}, .format = {style}};
  TextRequest& request = call.request;
  WEIR_LET(call.model, body.optional<std::string_view>("model"));
  WEIR_LET(request.prompt_name, body.optional<std::string_view>("prompt_name"));
  WEIR_LET(request.truncate, body.optional<bool>("truncate"));
  WEIR_LET(const bool left, read_either(body, "truncation_direction", "right", "left"));
  WEIR_LET(const auto direction, body.optional<std::string_view>("truncation_direction"));
  if (direction) request.cut_from = left ? Side::left : Side::right;
  WEIR_LET(const auto probe, body.optional<bool>("probe"));
  WEIR_TRY(read_scheduling(body, call.options));
  call.options.probe = probe.value_or(call.options.probe);
  if (task == Task::embed) {
    // Both protocols normalize unless they are told otherwise.
    request.normalize_by_default =
        body.optional<std::string_view>("normalize").value_or(std::nullopt) != "model";
    if (request.normalize_by_default) {
      WEIR_LET(request.normalize, body.optional<bool>("normalize"));
    }
    WEIR_LET(const auto dimensions, body.optional<std::uint64_t>("dimensions"));
    if (dimensions) request.dimensions = std::min<std::uint64_t>(*dimensions, INT64_MAX);
  } else {
    WEIR_LET(const auto raw, body.optional<bool>("raw_scores"));
    request.raw_scores = raw.value_or(false);
  }
  return call;
}

Result<TextCall> read_embedding(const Fields& body, std::string_view key, Style style) {
  WEIR_LET(TextCall call, read_options(body, Task::embed, style));
  WEIR_LET(call.request.texts, read_texts(body, key, read_string_or_ids, &element::is_number));
  return call;
}

}  // namespace

Result<TextCall> decode_openai(const std::string& body) {
  BodyParser parser;
  WEIR_LET(const Fields root, parser.parse(body));
  WEIR_LET(const bool base64, read_either(root, "encoding_format", "float", "base64"));
  WEIR_LET(TextCall call,
           read_embedding(root, "input", base64 ? Style::openai_base64 : Style::openai_floats));
  call.request.doubt_ids = true;
  return call;
}

Result<TextCall> decode_embed(const std::string& body) {
  BodyParser parser;
  WEIR_LET(const Fields root, parser.parse(body));
  return read_embedding(root, "inputs", Style::vectors);
}

Result<TextCall> decode_rerank(const std::string& body) {
  BodyParser parser;
  WEIR_LET(const Fields root, parser.parse(body));
  WEIR_LET(TextCall call, read_options(root, Task::rerank, Style::ranks));
  WEIR_LET(call.request.query, root.required<std::string_view>("query"));
  WEIR_LET(auto texts, read_texts(root, "texts", read_string));
  WEIR_LET(const auto returned, root.optional<bool>("return_text"));
  WEIR_LET(const auto top_n, root.optional<std::uint64_t>("top_n"));
  if (top_n == 0) return invalid("\"top_n\" must be at least 1");
  call.format.top_n = std::min<std::uint64_t>(top_n.value_or(kMaxTexts), kMaxTexts);
  call.request.texts.assign_range(texts);
  if (returned.value_or(false)) call.format.texts = std::move(texts);
  return call;
}

Result<TextCall> decode_predict(const std::string& body) {
  BodyParser parser;
  WEIR_LET(const Fields root, parser.parse(body));
  WEIR_LET(const element inputs, root.required<element>("inputs"));
  const Style style = is_list(inputs, &element::is_string) ? Style::label_lists : Style::labels;
  WEIR_LET(TextCall call, read_options(root, Task::predict, style));
  WEIR_LET(call.request.texts,
           read_texts(root, "inputs", read_string_or_pair, &element::is_string));
  return call;
}

Result<TokenizeCall> decode_tokenize(const std::string& body) {
  BodyParser parser;
  WEIR_LET(const Fields root, parser.parse(body));
  TokenizeCall call;
  WEIR_TRY(read_scheduling(root, call.options));
  WEIR_LET(call.model, root.optional<std::string_view>("model"));
  WEIR_LET(call.request.texts, read_texts(root, "inputs", read_string));
  WEIR_LET(call.request.prompt_name, root.optional<std::string_view>("prompt_name"));
  WEIR_LET(const auto special, root.optional<bool>("add_special_tokens"));
  call.request.add_special_tokens = special.value_or(true);
  return call;
}

}  // namespace weir::http
