#include "weir/batching/schedule/job.h"

#include <algorithm>
#include <string>
#include <utility>

#include "weir/base/text.h"
#include "weir/batching/schedule/buckets.h"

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

std::int64_t Policy::capacity(std::int64_t sample_elements) const {
  return std::clamp<std::int64_t>(max_elements / sample_elements, 1, max_samples);
}

Lengths Policy::run_lengths(Lengths lengths) const {
  // Shorter sequences cost a GPU no less.
  constexpr std::int64_t kShortest = 16;
  for (std::size_t i = 0; bucket_limits && i < kMaxLengths; ++i) {
    const std::int64_t limit = (*bucket_limits)[i];
    if (!paddable[i] || lengths[i] == 0) continue;
    lengths[i] = bucket_of(std::max(lengths[i], std::min(kShortest, limit)), limit);
  }
  return lengths;
}

std::int64_t Policy::run_samples(std::int64_t samples, std::int64_t sample_elements) const {
  if (filled) return max_samples;
  return bucket_limits ? bucket_of(samples, capacity(sample_elements)) : samples;
}

}  // namespace weir
