#include "weir/server/http/task_fields.h"

#include <algorithm>
#include <array>
#include <utility>

#include "weir/base/text.h"
#include "weir/server/infer_parameters.h"

namespace weir::http {
namespace {

using simdjson::dom::array;
using simdjson::dom::element;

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

}  // namespace

Result<Text> read_string(element value, std::string_view key) {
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
  WEIR_LET(Text first, read_string(*parts.begin(), key));
  if (parts.size() == 1) return first;
  WEIR_LET(Text second, read_string(*++parts.begin(), key));
  return TextPair{std::get<std::string>(std::move(first)),
                  std::get<std::string>(std::move(second))};
}

bool is_list(element value, Continues continues) {
  array items;
  if (value.get(items) != simdjson::SUCCESS) return false;
  return items.size() == 0 || continues == nullptr || !((*items.begin()).*continues)();
}

Result<std::vector<Text>> read_texts(const Fields& body, std::string_view key, TextReader read,
                                     Continues continues) {
  WEIR_LET(const element value, body.required<element>(key));
  if (!is_list(value, continues)) {
    WEIR_LET(Text text, read(value, key));
    return std::vector<Text>{std::move(text)};
  }
  const array items = value.get_array().value_unsafe();
  if (items.size() == 0) return invalid("\"{}\" is empty", key);
  if (items.size() > kMaxTexts) {
    return invalid("\"{}\" has {} texts; the limit is {}", key, items.size(), kMaxTexts);
  }
  std::vector<Text> texts;
  for (const element item : items) {
    WEIR_LET(Text text, read(item, key));
    texts.push_back(std::move(text));
  }
  return texts;
}

Result<std::optional<std::size_t>> read_word(const Fields& body, std::string_view key,
                                             std::span<const std::string_view> words) {
  WEIR_LET(const auto given, body.optional<std::string_view>(key));
  if (!given) return std::nullopt;
  const auto found = std::ranges::find_if(words, std::bind_front(equal_ignoring_case, *given));
  if (found != words.end()) return found - words.begin();
  const auto quoted = [](std::string_view word) { return std::format("\"{}\"", word); };
  return invalid("\"{}\" must be {} or {}, got {}", key,
                 comma_list(words.first(words.size() - 1), quoted), quoted(words.back()),
                 quote(*given));
}

Status read_count(const Fields& body, std::string_view key, std::optional<std::int64_t>& target) {
  WEIR_LET(const auto count, body.optional<std::uint64_t>(key));
  if (count) target = std::min<std::uint64_t>(*count, INT64_MAX);
  return {};
}

Status read_flag(const Fields& body, std::string_view key, bool& target) {
  WEIR_LET(const auto flag, body.optional<bool>(key));
  target = flag.value_or(target);
  return {};
}

Result<std::size_t> read_top(const Fields& body, std::string_view key, std::size_t otherwise) {
  WEIR_LET(const auto count, body.optional<std::uint64_t>(key));
  if (count == 0) return invalid("\"{}\" must be at least 1", key);
  return std::min<std::uint64_t>(count.value_or(otherwise), INT32_MAX);
}

// The priority and the timeout are where a request of tensors has them.
Result<TaskCall> begin_call(const Fields& body, Task task) {
  TaskCall call{.request = {.task = task, .normalize_by_default = true}};
  WEIR_TRY(body.optional<std::string_view>("model"));
  WEIR_TRY(read_word(body, "modality", std::array<std::string_view, 2>{"text", "image"}));
  WEIR_LET(const auto parameters, body.optional<simdjson::dom::object>("parameters"));
  WEIR_TRY(read_request_parameters("", Fields(parameters), call.options));
  WEIR_TRY(read_flag(body, "probe", call.options.probe));
  return call;
}

Status read_task_options(const Fields& fields, TaskRequest& request) {
  constexpr std::array<std::string_view, 2> kSides = {"right", "left"};
  WEIR_LET(const auto prompt, fields.optional<std::string_view>("prompt_name"));
  WEIR_LET(const auto truncate, fields.optional<bool>("truncate"));
  WEIR_LET(const auto side, read_word(fields, "truncation_direction", kSides));
  if (prompt) request.prompt_name = prompt;
  if (truncate) request.truncate = truncate;
  if (side) request.cut_from = side == 0 ? Side::right : Side::left;
  if (request.task == Task::rerank || request.task == Task::predict) {
    WEIR_LET(const auto raw, fields.optional<bool>("raw_scores"));
    if (raw.value_or(false)) request.scoring = Scoring::none;
  }
  if (request.task != Task::embed) return {};
  if (fields.optional<std::string_view>("normalize").value_or(std::nullopt) == "model") {
    request.normalize_by_default = false;
  } else if (fields.find("normalize")) {
    WEIR_LET(request.normalize, fields.optional<bool>("normalize"));
  }
  return read_count(fields, "dimensions", request.dimensions);
}

Result<TaskCall> begin_lenient_call(const Fields& body, Task task) {
  WEIR_TRY(refuse_foreign_fields(body));
  WEIR_LET(TaskCall call, begin_call(body, task));
  WEIR_TRY(read_task_options(body, call.request));
  return call;
}

Status read_inputs(const Incoming& incoming, const Fields& body, std::string_view key,
                   TaskRequest& request, TextReader read, Continues continues) {
  if (has_image_body(incoming)) {
    request.images = {incoming.request.body};
  } else if (holds_images(incoming, body, key)) {
    WEIR_LET(request.images, read_images(body, key));
  } else {
    WEIR_LET(request.texts, read_texts(body, key, read, continues));
  }
  return {};
}

}  // namespace weir::http
