#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "weir/base/error.h"
#include "weir/tensor/decode.h"

// Ascend's memory formats, by ATB's codes. The blocked ones cut an axis into padded blocks.
namespace weir {

std::string format_name(std::int64_t format);  // "fractal_nz", or the code if it is unknown.
Result<std::int64_t> parse_format(std::string_view name);  // In any letter case.

// The row-major array of shape `logical` that `stored` holds. That shape is NCHW for nc1hwc0 and
// fractal_z, NCDHW for ndc1hwc0, and [..., M, N] for fractal_nz. The last axis of `stored` gives
// the size of a block. Elements narrower than a byte come back widened.
Result<Tensor> unblock(const Tensor& stored, std::int64_t format, const Shape& logical);

}  // namespace weir
