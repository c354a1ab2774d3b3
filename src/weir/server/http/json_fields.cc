#include "weir/server/http/json_fields.h"

#include "weir/base/text.h"
#include "weir/server/http/message.h"

#include <algorithm>

namespace weir::http {
namespace {

using simdjson::dom::element;

static_assert(kBodySlack >= simdjson::SIMDJSON_PADDING);

// The deepest data, inside the request's own few levels.
constexpr std::size_t kMaxDepth = kMaxRank + 8;

// A parser keeps buffers many times the size of its largest document.
constexpr std::size_t kMaxRetainedBytes = 256 << 10;

// In the parser's index, on its tape, and then decoded.
constexpr std::size_t kBytesForAValue = 8 + 16 + 8;

std::unexpected<Error> explain(simdjson::error_code error) {
  if (error == simdjson::DEPTH_ERROR) {
    return invalid("the JSON is nested too deeply; the limit is {} levels", kMaxDepth);
  }
  if (error == simdjson::MEMALLOC) return fail(Code::unavailable, "out of memory for the JSON");
  std::string_view why = simdjson::error_message(error);
  if (const std::size_t code = why.find(": "); code != std::string_view::npos) {
    why.remove_prefix(code + 2);
  }
  if (error == simdjson::STRING_ERROR) {
    why = "a string has a bad escape, or half of a surrogate pair, which is not valid UTF-8";
  }
  return invalid("the body is not valid JSON: {}", why);
}

}  // namespace

Parameter Fields::to_parameter(simdjson::dom::element value) {
  if (value.is_bool()) return value.get_bool().value_unsafe();
  if (value.is_int64()) return value.get_int64().value_unsafe();
  if (value.is_uint64()) return value.get_uint64().value_unsafe();
  if (value.is_number()) return value.get_double().value_unsafe();
  return value.is_string() ? Parameter(std::string(value.get_string().value_unsafe()))
                           : Parameter();
}

Result<Fields> Fields::of(element value, std::string_view what) {
  simdjson::dom::object fields;
  if (value.get(fields) == simdjson::SUCCESS) return Fields(fields);
  return invalid("{} must be an object, got {}", what, describe(value));
}

Result<std::vector<std::int64_t>> read_integers(simdjson::dom::array list, std::string_view key) {
  std::vector<std::int64_t> integers;
  integers.reserve(list.size());
  for (const element item : list) {
    if (!read_whole(item, integers.emplace_back())) {
      return invalid("\"{}\" must hold 64-bit integers, got {}", key, describe(item));
    }
  }
  return integers;
}

Result<Fields> BodyParser::parse(std::string_view json) {
  if (json.size() > kMaxRetainedBytes) {
    const auto values = static_cast<std::size_t>(std::ranges::count(json, ','));
    WEIR_TRY_IN("reading the JSON", charge_.resize(json.size() + (values * kBytesForAValue)));
  }
  thread_local simdjson::dom::parser retained;
  simdjson::dom::parser& parser = json.size() <= kMaxRetainedBytes ? retained : own_;
  simdjson::error_code error = simdjson::SUCCESS;
  if (parser.capacity() < json.size()) error = parser.allocate(json.size(), kMaxDepth);
  element root;
  if (error == simdjson::SUCCESS) error = parser.parse(json.data(), json.size(), false).get(root);
  if (error != simdjson::SUCCESS && (json.contains("NaN") || json.contains("Infinity"))) {
    const std::string quoted = quote_non_finite(json);
    error = parser.parse(quoted).get(root);
  }
  if (error != simdjson::SUCCESS) return explain(error);
  return Fields::of(root, "the body");
}

}  // namespace weir::http
