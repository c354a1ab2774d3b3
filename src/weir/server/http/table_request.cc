#include "weir/server/http/table_request.h"

#include <algorithm>
#include <memory>
#include <ranges>
#include <utility>

#include "weir/base/text.h"
#include "weir/server/http/json_fields.h"
#include "weir/server/http/target.h"

namespace weir::http {
namespace {

using simdjson::dom::array;
using simdjson::dom::element;

Status check_table_field(std::string_view name, std::span<const std::string_view> allowed) {
  if (std::ranges::contains(allowed, name)) return {};
  if (allowed.empty()) return invalid("unknown field {}; this route takes none", quote(name));
  return invalid("unknown field {}; the fields are: {}", quote(name),
                 comma_list(allowed, std::identity()));
}

// A negative key is its two's complement. Strings are for JavaScript, whose numbers stop at 2^53.
std::optional<tables::Key> read_table_key(element item) {
  const auto same_bits = [](std::int64_t key) { return static_cast<tables::Key>(key); };
  if (std::uint64_t key = 0; read_whole(item, key)) return key;
  if (std::int64_t key = 0; read_whole(item, key)) return same_bits(key);
  std::string_view text;
  if (item.get(text) != simdjson::SUCCESS) return std::nullopt;
  return parse_number<tables::Key>(text).or_else(
      [&] { return parse_number<std::int64_t>(text).transform(same_bits); });
}

Result<Tensor> read_table_keys(array list) {
  TensorBuilder keys(DType::uint64, {std::distance(list.begin(), list.end())});
  std::size_t index = 0;
  for (const element item : list) {
    const auto key = read_table_key(item);
    if (!key) return invalid("key {} must be a 64-bit integer, got {}", index, describe(item));
    keys.elements<tables::Key>()[index++] = *key;
  }
  return std::move(keys).finish();
}

Result<Tensor> read_table_values(element values) {
  const auto length = [](array list) { return std::distance(list.begin(), list.end()); };
  const array list = values.get_array().value_unsafe();
  Shape shape = {length(list)};
  std::size_t index = 0;
  for (const element item : list) {
    array row;
    if (item.get(row) != simdjson::SUCCESS) break;
    if (index == 0) shape.push_back(length(row));
    if (length(row) != shape[1]) {
      return invalid("row {} has {} values, but row 0 has {}", index, length(row), shape[1]);
    }
    ++index;
  }
  return read_data(DType::fp32, std::move(shape), values);
}

Status read_table_json(std::string_view body, std::span<const std::string_view> allowed,
                       TableRequest& decoded) {
  BodyParser parser;
  WEIR_LET(const Fields root, parser.parse(body));
  const simdjson::dom::object fields = root.all().value_or(simdjson::dom::object());
  for (const auto [name, value] : fields) {
    WEIR_TRY(check_table_field(name, allowed));
    if (value.is_null()) continue;
    if (name == "keys" || name == "values") {
      array list;
      if (value.get(list) != simdjson::SUCCESS) {
        return invalid("\"{}\" must be an array, got {}", name, describe(value));
      }
      WEIR_LET_IN(std::format("\"{}\"", name), auto read,
                  name == "keys" ? read_table_keys(list) : read_table_values(value));
      (name == "keys" ? decoded.key_list : decoded.value_list) = std::move(read);
    } else if (std::string_view text; value.get(text) == simdjson::SUCCESS) {
      decoded.fields[std::string(name)] = text;
    } else if (value.is_array() || value.is_object()) {
      return invalid("\"{}\" must be a single value, got {}", name, describe(value));
    } else {
      decoded.fields[std::string(name)] = describe(value);
    }
  }
  return {};
}

// Keys, then any values. Both are used where they lie.
Status read_table_binary(std::string bytes, bool has_values, TableRequest& decoded) {
  const auto body = std::make_shared<const std::string>(std::move(bytes));
  const std::size_t room = body->size() / sizeof(tables::Key);
  WEIR_LET(const auto stated, decoded.whole("keys"));
  const std::size_t keys = stated.value_or(has_values ? 0 : room);
  if (keys > room) {
    return invalid("{} keys of 8 bytes don't fit in a body of {} bytes", keys, body->size());
  }
  const std::string_view rest = std::string_view(*body).substr(keys * sizeof(tables::Key));
  if (has_values ? rest.size() % sizeof(float) != 0 : !rest.empty()) {
    return invalid("the body must be keys of 8 bytes{}, but {} bytes follow its {} keys",
                   has_values ? " and then values of 4" : "", rest.size(), keys);
  }
  const auto list = [&](DType dtype, const char* data, std::size_t count) {
    return Tensor(dtype, {static_cast<std::int64_t>(count)}, data, body);
  };
  if (stated || !has_values) decoded.key_list = list(DType::uint64, body->data(), keys);
  decoded.value_list = list(DType::fp32, rest.data(), rest.size() / sizeof(float));
  return {};
}

Status read_table_query(std::string_view target, std::span<const std::string_view> allowed,
                        TableRequest& decoded) {
  const std::size_t mark = target.find('?');
  if (mark == std::string_view::npos) return {};
  for (const auto part : std::views::split(target.substr(mark + 1), '&')) {
    if (part.empty()) continue;
    const std::string name(part.begin(), std::ranges::find(part, '='));
    WEIR_TRY(check_table_field(name, allowed));
    decoded.fields[name] = query_value(target, name).value_or("");
  }
  return {};
}

}  // namespace

Result<TableRequest> decode_table_request(HttpRequest request,
                                          std::span<const std::string_view> allowed) {
  TableRequest decoded;
  decoded.binary = lower(request.content_type).starts_with("application/octet-stream");
  WEIR_TRY(read_table_query(request.target, allowed, decoded));
  if (decoded.binary) {
    const bool has_values = std::ranges::contains(allowed, "values");
    WEIR_TRY(read_table_binary(std::move(request.body), has_values, decoded));
  } else if (!request.body.empty()) {
    WEIR_TRY(read_table_json(request.body, allowed, decoded));
  }
  return decoded;
}

Result<std::span<const tables::Key>> TableRequest::keys(const tables::Table& table) const {
  if (key_list) return key_list->elements<tables::Key>();
  if (table.spec().kind == tables::Kind::dense) return {};
  return invalid(
      "table {} is sparse, and {}", quote(table.name()),
      binary ? "the query must say how many keys there are: ?keys=N" : "\"keys\" is missing");
}

Result<std::span<const float>> TableRequest::values(const tables::Table& table,
                                                    std::size_t width) const {
  if (!value_list) return invalid("\"values\" is missing");
  if (const Shape& shape = value_list->shape();
      shape.size() == 2 && std::cmp_not_equal(shape[1], width)) {
    return invalid("table {} takes rows of {} values, got rows of {}", quote(table.name()), width,
                   shape[1]);
  }
  return value_list->elements<float>();
}

std::optional<std::string> TableRequest::text(std::string_view name) const {
  const auto found = fields.find(name);
  return found == fields.end() ? std::nullopt : std::optional(found->second);
}

Result<bool> TableRequest::flag(std::string_view name) const {
  const std::string given = lower(text(name).value_or("false"));
  if (given == "true" || given == "false") return given == "true";
  return invalid("\"{}\" must be true or false, got {}", name, quote(given));
}

Result<std::optional<std::uint64_t>> TableRequest::whole(std::string_view name) const {
  const auto given = text(name);
  if (!given) return std::nullopt;
  if (const auto number = parse_number<std::uint64_t>(*given)) return number;
  return invalid("\"{}\" must be an integer that is not negative, got {}", name, quote(*given));
}

}  // namespace weir::http
