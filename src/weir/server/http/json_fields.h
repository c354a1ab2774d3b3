#pragma once

#include <simdjson.h>

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "weir/base/error.h"
#include "weir/base/memory/budget.h"
#include "weir/model/parameters.h"
#include "weir/server/http/json_tensor.h"

namespace weir::http {

template <typename T>
inline constexpr std::string_view kTypeName = "an integer that is not negative";
template <>
inline constexpr std::string_view kTypeName<bool> = "true or false";
template <>
inline constexpr std::string_view kTypeName<std::string_view> = "a string";
template <>
inline constexpr std::string_view kTypeName<simdjson::dom::array> = "an array";
template <>
inline constexpr std::string_view kTypeName<simdjson::dom::object> = "an object";

// An object that may be absent, and then has no fields. A null field counts as absent too.
class Fields {
 public:
  explicit Fields(std::optional<simdjson::dom::object> fields) : fields_(fields) {}

  // `what` is how an error calls the value.
  static Result<Fields> of(simdjson::dom::element value, std::string_view what);

  [[nodiscard]] std::optional<simdjson::dom::object> all() const { return fields_; }

  [[nodiscard]] std::optional<simdjson::dom::element> find(std::string_view key) const {
    simdjson::dom::element value;
    if (!fields_ || fields_->at_key(key).get(value) != simdjson::SUCCESS || value.is_null()) {
      return std::nullopt;
    }
    return value;
  }

  template <typename T>
  [[nodiscard]] Result<std::optional<T>> optional(std::string_view key) const {
    const auto value = find(key);
    if (!value) return std::nullopt;
    T typed{};
    if constexpr (std::is_same_v<T, simdjson::dom::element>) {
      return value;
    } else if constexpr (std::is_same_v<T, std::uint64_t>) {
      if (read_whole(*value, typed)) return typed;
    } else {
      if (value->get(typed) == simdjson::SUCCESS) return typed;
    }
    return invalid("\"{}\" must be {}, got {}", key, kTypeName<T>, describe(*value));
  }

  void for_each(const auto& visit) const {
    if (!fields_) return;
    for (const auto field : *fields_) {
      if (!field.value.is_null()) visit(field.key, [&] { return to_parameter(field.value); });
    }
  }

  template <typename T>
  [[nodiscard]] Result<T> required(std::string_view key) const {
    WEIR_LET(const auto value, optional<T>(key));
    if (!value) return invalid("\"{}\" is missing", key);
    return *value;
  }

 private:
  static Parameter to_parameter(simdjson::dom::element value);

  std::optional<simdjson::dom::object> fields_;
};

Result<std::vector<std::int64_t>> read_integers(simdjson::dom::array list, std::string_view key);

// Parses a request's body. What it gives lasts as long as it does, and until this thread's next.
class BodyParser {
 public:
  // `json` must be followed by kBodySlack readable bytes.
  Result<Fields> parse(std::string_view json);

 private:
  memory::Charge charge_{memory::Use::executions};
  simdjson::dom::parser own_;
};

}  // namespace weir::http
