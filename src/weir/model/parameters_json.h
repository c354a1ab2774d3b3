#pragma once

#include "weir/base/json.h"
#include "weir/model/parameters.h"

namespace weir {

inline Json to_json(const ParameterList& parameters) {
  Json object = Json::object();
  for (const auto& [name, value] : parameters) {
    std::visit(
        [&]<typename T>(const T& given) {
          if constexpr (!std::is_same_v<T, std::monostate>) object[name] = given;
        },
        value);
  }
  return object;
}

inline Parameter to_parameter(const Json& value) {
  if (value.is_boolean()) return value.get<bool>();
  if (value.is_number_unsigned() && value.get<std::uint64_t>() > INT64_MAX) {
    return value.get<std::uint64_t>();
  }
  if (value.is_number_integer()) return value.get<std::int64_t>();
  if (value.is_number()) return value.get<double>();
  return value.is_string() ? Parameter(value.get<std::string>()) : Parameter();
}

inline ParameterList to_parameters(const Json& object) {
  ParameterList parameters;
  for (const auto& [name, value] : object.items()) {
    parameters.emplace_back(name, to_parameter(value));
  }
  return parameters;
}

}  // namespace weir
