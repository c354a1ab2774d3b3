#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "weir/base/error.h"

namespace weir {

using Json = nlohmann::ordered_json;

// Names come from files, and need not be UTF-8.
std::string dump(const Json& document, int indent = -1);

// NaN and the infinities, which Python writes bare, are read as strings.
Result<Json> parse_json(std::string_view text, int max_depth);

template <typename T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

template <typename Range, typename Describe>
Json array_of(const Range& items, Describe describe) {
  Json array = Json::array();
  for (const auto& item : items) array.push_back(describe(item));
  return array;
}

}  // namespace weir
