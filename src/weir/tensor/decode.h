#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "weir/tensor/tensor.h"

// The values of a tensor of any type of number, whether or not it is aligned.
namespace weir {

// Elements [begin, begin + out.size()). A complex element gives its magnitude.
void decode(const Tensor& array, std::int64_t begin, std::span<double> out);

// The same values in a type that NumPy has: float32, int8, uint8 or complex64. A tensor already of
// such a type is shared.
Tensor widen(const Tensor& array);

// Calls `visit(flat_index, value)` for each element in order. Strings have no values.
template <typename Visit>
void for_each_value(const Tensor& array, Visit visit) {
  const std::int64_t count = array.dtype() == DType::bytes ? 0 : element_count(array.shape());
  std::array<double, 1024> buffer;
  for (std::int64_t index = 0; index < count;) {
    const auto values =
        std::span(buffer).first(std::min<std::size_t>(count - index, buffer.size()));
    decode(array, index, values);
    for (const double value : values) visit(index++, value);
  }
}

}  // namespace weir
