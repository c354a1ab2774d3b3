#include "weir/schedule/job.h"

#include <algorithm>
#include <string>
#include <utility>

#include "weir/base/text.h"

namespace weir {

std::string_view to_string(Mode mode) {
  constexpr std::array<std::string_view, 3> kNames = {"solo", "same-shape", "padded"};
  return kNames[std::to_underlying(mode)];
}

std::optional<Mode> parse_mode(std::string_view name) {
  std::string spelling = lower(name);
  std::ranges::replace(spelling, '_', '-');
  for (const Mode mode : {Mode::solo, Mode::same_shape, Mode::padded}) {
    if (spelling == to_string(mode)) return mode;
  }
  return std::nullopt;
}

Lengths covering(const Lengths& a, const Lengths& b) {
  Lengths both;
  for (std::size_t i = 0; i < kMaxLengths; ++i) both[i] = std::max(a[i], b[i]);
  return both;
}

std::int64_t Footprint::elements(const Lengths& lengths) const {
  // A tall sample beside a wide one is padded to far more than either, so this may overflow.
  constexpr double kBeyondAnyBudget = 0x1p44;
  double largest = 1;
  for (const Input& input : inputs) {
    auto count = static_cast<double>(input.fixed_elements);
    for (const std::size_t length : input.lengths) count *= static_cast<double>(lengths[length]);
    largest = std::max(largest, count);
  }
  return static_cast<std::int64_t>(std::min(largest, kBeyondAnyBudget));
}

}  // namespace weir
