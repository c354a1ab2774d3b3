#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "weir/base/error.h"
#include "weir/tensor/tensor.h"

namespace weir {

// Triton's classification extension: the `count` highest scores, or all if there are fewer, as
// strings "score:index" or "score:index:label". Ties go to the lower index, and NaN comes last.
// The result is [count], or [rows, count] if `batched`, when each row of axis 0 is ranked apart.
Result<Tensor> classify(const Tensor& scores, std::uint64_t count, bool batched,
                        std::span<const std::string> labels);

}  // namespace weir
