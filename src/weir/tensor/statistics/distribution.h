#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "weir/tensor/decode.h"

namespace weir {

// How many values fall in each of `bins` equal parts of [low, high]; the last includes `high`.
// There must be a bin, and the bounds must be finite.
std::vector<std::int64_t> histogram(const Tensor& array, double low, double high, std::size_t bins);

struct Ranked {
  std::int64_t index;  // Flat.
  double value;

  bool operator==(const Ranked&) const = default;
};

// The `k` finite values of largest magnitude, largest first, and of equals the earliest.
std::vector<Ranked> top_k(const Tensor& array, std::size_t k);

}  // namespace weir
