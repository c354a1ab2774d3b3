#include "weir/tensor/statistics/distribution.h"

#include <algorithm>
#include <cmath>

#include "weir/tensor/decode.h"

namespace weir {

std::vector<std::int64_t> histogram(const Tensor& array, double low, double high,
                                    std::size_t bins) {
  std::vector<std::int64_t> counts(bins);
  // The width of a float64 range can overflow a double, and a wider type is ten times as slow.
  const auto count = static_cast<double>(bins);
  const double shrink = std::isfinite((high - low) * count) ? 1 : 0x1p-64;
  const double width = (high * shrink) - (low * shrink);
  for_each_value(array, [&](std::int64_t /*index*/, double value) {
    if (value == high) {
      ++counts.back();
    } else if (value >= low && value < high) {
      const double place = ((value * shrink) - (low * shrink)) * count / width;
      ++counts[std::min(static_cast<std::size_t>(place), bins - 1)];
    }
  });
  return counts;
}

std::vector<Ranked> top_k(const Tensor& array, std::size_t k) {
  constexpr auto outranks = [](const Ranked& a, const Ranked& b) {
    return std::pair(std::abs(a.value), b.index) > std::pair(std::abs(b.value), a.index);
  };
  std::vector<Ranked> best;  // A heap, with the weakest at the front.
  if (k == 0) return best;
  for_each_value(array, [&](std::int64_t index, double value) {
    if (!std::isfinite(value)) return;
    if (best.size() == k) {
      if (!outranks({index, value}, best.front())) return;
      std::ranges::pop_heap(best, outranks);
      best.pop_back();
    }
    best.push_back({index, value});
    std::ranges::push_heap(best, outranks);
  });
  std::ranges::sort_heap(best, outranks);
  return best;
}

}  // namespace weir
