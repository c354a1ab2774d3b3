#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "weir/base/error.h"
#include "weir/base/text.h"
#include "weir/model/request.h"
#include "weir/server/extensions.h"

// What the fields of an Open Inference Protocol request mean, however they are encoded.
namespace weir {

// `optional` also takes bool and std::string_view, and fails for a value of another type.
// `for_each` gives each name, and a function for its Parameter.
template <typename T>
concept Parameters = requires(const T& parameters, std::string_view key) {
  static_cast<bool>(parameters.find(key));
  Result<std::optional<std::uint64_t>>(parameters.template optional<std::uint64_t>(key));
};

inline Result<DType> read_datatype(std::string_view name) {
  if (const auto dtype = parse_dtype(name)) return *dtype;
  return invalid("there is no datatype {}; they are spelt like FP32, INT64, BOOL and BYTES",
                 quote(name));
}

Status read_request_parameters(std::string_view id, const Parameters auto& parameters,
                               Request& request) {
  constexpr std::size_t kLongestProbedId = 256;
  // Later than any client waits, and early enough not to overflow the clock.
  constexpr std::uint64_t kLongestTimeoutUs = 1'000'000'000'000'000;

  WEIR_LET(const auto priority, parameters.template optional<std::uint64_t>("priority"));
  WEIR_LET(const auto timeout, parameters.template optional<std::uint64_t>("timeout"));
  WEIR_LET(const auto probe, parameters.template optional<bool>("probe"));
  request.id = id.substr(0, kLongestProbedId);
  request.probe = probe.value_or(false);
  // The protocol writes 0 for "none".
  if (priority != 0) request.priority = priority;
  if (timeout && timeout != 0) {
    request.timeout = std::chrono::microseconds(std::min(*timeout, kLongestTimeoutUs));
  }
  ParameterList others;
  parameters.for_each([&](std::string_view name, const auto& read_value) {
    const bool reserved = name == "priority" || name == "timeout" || name == "probe" ||
                          name == "binary_data_output" || name.starts_with("triton_");
    if (!reserved && others.size() <= kMaxParameters) others.emplace_back(name, read_value());
  });
  return others.empty() ? Status() : set_parameters(std::move(others), request);
}

Result<std::optional<Place>> read_place(const Parameters auto& tensor) {
  WEIR_LET(const auto region, tensor.template optional<std::string_view>("shared_memory_region"));
  WEIR_LET(const auto offset, tensor.template optional<std::uint64_t>("shared_memory_offset"));
  WEIR_LET(const auto bytes, tensor.template optional<std::uint64_t>("shared_memory_byte_size"));
  if (region && bytes) return Place{std::string(*region), offset.value_or(0), *bytes};
  if (!region && !bytes && !offset) return std::nullopt;
  return invalid("shared memory also needs the parameter \"{}\"",
                 region ? "shared_memory_byte_size" : "shared_memory_region");
}

Result<OutputForm> read_output_form(const Parameters auto& output) {
  WEIR_LET(const auto classes, output.template optional<std::uint64_t>("classification"));
  WEIR_LET(auto place, read_place(output));
  return OutputForm{classes.value_or(0), std::move(place)};
}

}  // namespace weir
