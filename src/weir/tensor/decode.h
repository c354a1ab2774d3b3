#pragma once

#include <cstdint>
#include <span>

#include "weir/tensor/tensor.h"

// The values of a tensor of any type of number, whether or not it is aligned.
namespace weir {

// Elements [begin, begin + out.size()). A complex element gives its magnitude.
void decode(const Tensor& tensor, std::int64_t begin, std::span<double> out);

// The same values in a type that NumPy has: float32, int8, uint8 or complex64. A tensor already of
// such a type is shared.
Tensor widen(const Tensor& tensor);

}  // namespace weir
