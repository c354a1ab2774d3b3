#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "weir/tensor/decode.h"

namespace weir::compare {

// Whether both are scores that a mask has put out of reach. Each number format has its own value
// for that, and which it is changes no answer.
bool both_masked(double a, double b);

// The norm of the difference over the norm of `a`, without masked places. A few huge values would
// hide the loss of all the rest, or pass for it, so they are scaled down. A tenth of the plain
// figure counts if that is more. It is infinite if only one side has a NaN or an infinity
// somewhere.
double relative_error(const Tensor& a, const Tensor& b);

// Calls `visit(flat_index, a, b)` for each place of two tensors of numbers, of one shape.
template <typename Visit>
void for_each_pair(const Tensor& a, const Tensor& b, Visit visit) {
  constexpr std::int64_t kChunk = 1024;
  std::array<double, kChunk> from_a;
  std::array<double, kChunk> from_b;
  const std::int64_t count = element_count(a.shape());
  for (std::int64_t begin = 0; begin < count; begin += kChunk) {
    const auto size = static_cast<std::size_t>(std::min(kChunk, count - begin));
    decode(a, begin, {from_a.data(), size});
    decode(b, begin, {from_b.data(), size});
    for (std::size_t i = 0; i < size; ++i) {
      visit(begin + static_cast<std::int64_t>(i), from_a[i], from_b[i]);
    }
  }
}

}  // namespace weir::compare
