#pragma once

#include <cstddef>
#include <limits>
#include <span>

#include "weir/tables/kernels.h"
#include "weir/tables/mix.h"
#include "weir/tables/spec.h"

// What every rule does to the values of a row.
namespace weir::tables {

inline void keep_in_bounds(const Spec& spec, std::span<float> weights) {
  if (!spec.min && !spec.max) return;
  constexpr double kNone = std::numeric_limits<double>::infinity();
  clamp(weights, static_cast<float>(spec.min.value_or(-kNone)),
        static_cast<float>(spec.max.value_or(kNone)));
}

// Fills zeroed weights, which are the row's from column `first` on.
inline void initialize(const Spec& spec, Key key, std::size_t first, std::span<float> weights) {
  if (spec.init_range == 0) return;
  const std::uint64_t stream = mix(mix(spec.seed) ^ key) + first;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    weights[i] = static_cast<float>(spec.init_range * ((2 * uniform(mix(stream + i))) - 1));
  }
}

}  // namespace weir::tables
