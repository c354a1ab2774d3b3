#pragma once

#include <array>
#include <cstdint>

#include "weir/base/clock.h"

namespace weir {

// Seconds for one execution: overhead + samples * (linear * elements + quadratic * elements^2),
// where `elements` is the size of a sample after padding. Attention is the quadratic part.
struct Cost {
  double overhead = 0;
  double linear = 0;
  double quadratic = 0;

  [[nodiscard]] double per_sample(std::int64_t elements) const {
    const auto size = static_cast<double>(elements);
    return size * (linear + (quadratic * size));
  }
};

// Learns a model's Cost from its executions, by non-negative least squares on relative error, so
// that a stall or one huge batch can't swamp the rest. Old executions fade.
class CostModel {
 public:
  void observe(std::int64_t samples, std::int64_t elements, Duration elapsed);

  // Until executions show otherwise, all cost is overhead: everything is worth merging.
  [[nodiscard]] Cost fit() const;

 private:
  // The normal equations, over the three terms of Cost.
  std::array<std::array<double, 3>, 3> gram_{};
  std::array<double, 3> moments_{};
};

}  // namespace weir
