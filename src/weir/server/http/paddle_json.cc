#include "weir/server/http/paddle_json.h"

#include <absl/strings/escaping.h>

#include <utility>

#include "weir/base/text.h"
#include "weir/server/http/json_fields.h"
#include "weir/server/http/json_text.h"

namespace weir::http {
namespace {

// As in any protobuf, a field that is left out is empty or zero.
Result<std::vector<std::int64_t>> integers_or_none(const Fields& owner, std::string_view key) {
  WEIR_LET(const auto list, owner.optional<simdjson::dom::array>(key));
  if (!list) return {};
  return read_integers(*list, key);
}

Result<Value> read_paddle_value(const Fields& feed) {
  WEIR_LET(const auto elem_type, feed.optional<std::uint64_t>("elem_type"));
  WEIR_LET(const PaddleType type, paddle_type(static_cast<std::int64_t>(elem_type.value_or(0))));
  WEIR_LET(Shape shape, integers_or_none(feed, "shape"));
  Value value;
  WEIR_LET(value.lod, integers_or_none(feed, "lod"));
  const auto data = feed.find(type.field);
  if (!data) {
    if (checked_element_count(shape) != 0) {
      return invalid("elem_type {} needs \"{}\", which is missing", type.elem_type, type.field);
    }
    WEIR_LET(value.tensor, from_raw(type.dtype, std::move(shape), ""));
  } else if (type.field == kPaddleRawField) {
    WEIR_LET(const auto text, feed.required<std::string_view>(type.field));
    std::string raw;
    if (!absl::Base64Unescape(text, &raw)) {
      return invalid("\"{}\" must be base64, got {}", type.field, quote(text));
    }
    WEIR_LET(value.tensor, from_raw(type.dtype, std::move(shape), raw));
  } else {
    WEIR_LET(value.tensor, read_data(type.dtype, std::move(shape), *data));
  }
  return value;
}

Result<PaddleTensor> read_paddle_feed(simdjson::dom::element item) {
  WEIR_LET(const Fields feed, Fields::of(item, "each tensor"));
  WEIR_LET(const auto name, feed.optional<std::string_view>("name"));
  WEIR_LET(const auto alias, feed.optional<std::string_view>("alias_name"));
  WEIR_LET_IN("input " + quote(name.value_or(alias.value_or(""))), auto value,
              read_paddle_value(feed));
  return PaddleTensor{std::string(name.value_or("")), std::string(alias.value_or("")),
                      std::move(value)};
}

Status append_paddle_tensor(const PaddleTensor& output, std::string& json) {
  const auto& [tensor, lod] = output.value;
  WEIR_LET(const PaddleType type, paddle_type(tensor.dtype()));
  json += std::format(R"({{"{}":)", type.field);
  if (type.field == kPaddleRawField) {
    std::string raw;
    append_raw(tensor, raw);
    append_json_string(absl::Base64Escape(raw), json);
  } else {
    WEIR_TRY(append_data(tensor, json));
  }
  json += std::format(R"(,"elem_type":{},"shape":{})", type.elem_type, to_string(tensor.shape()));
  if (!lod.empty()) json += std::format(R"(,"lod":[{}])", format_lod(lod));
  json += R"(,"name":)";
  append_json_string(output.name, json);
  json += R"(,"alias_name":)";
  append_json_string(output.alias, json);
  json += '}';
  return {};
}

}  // namespace

Result<PaddleRequest> decode_paddle(const std::string& body) {
  BodyParser parser;
  WEIR_LET(const Fields root, parser.parse(body));
  WEIR_LET(const auto feeds, root.required<simdjson::dom::array>("tensor"));
  WEIR_LET(const auto fetches, root.optional<simdjson::dom::array>("fetch_var_names"));
  WEIR_LET(const auto log_id, root.optional<std::uint64_t>("log_id"));
  PaddleRequest request{.log_id = log_id.value_or(0)};
  for (const simdjson::dom::element feed : feeds) {
    WEIR_LET(request.feeds.emplace_back(), read_paddle_feed(feed));
  }
  if (!fetches) return request;
  for (const simdjson::dom::element fetch : *fetches) {
    std::string_view alias;
    if (fetch.get(alias) != simdjson::SUCCESS) {
      return invalid("\"fetch_var_names\" must hold strings, got {}", describe(fetch));
    }
    request.fetches.emplace_back(alias);
  }
  return request;
}

Result<std::string> encode_paddle(const PaddleReply& reply) {
  std::string json = R"({"outputs":[{"tensor":[)";
  for (const PaddleTensor& output : reply.outputs) {
    if (json.back() != '[') json += ',';
    WEIR_TRY_IN(std::format("model {}: output {}", quote(reply.model), quote(output.name)),
                append_paddle_tensor(output, json));
  }
  json += R"(],"engine_name":)";
  append_json_string(reply.model, json);
  return json + std::format(R"(}}],"log_id":{},"err_no":0,"err_msg":""}})", reply.log_id);
}

}  // namespace weir::http
