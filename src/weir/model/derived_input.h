#pragma once

#include "weir/repository/triton/config.h"
#include "weir/tensor/lod.h"

// In both, `source` is the shape of a request's input, whose first axis counts its samples.
namespace weir {

// Where the samples lie once the input is flattened.
Lod flat_lod(ShapeView source);

// The batch input for a batch of that request alone.
Tensor make_batch_input(const triton::BatchInput& wanted, ShapeView source);

}  // namespace weir
