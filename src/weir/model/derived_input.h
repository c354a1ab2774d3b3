#pragma once

#include "weir/model/interface.h"
#include "weir/tensor/lod.h"

// In both, `source` is the shape of a request's input, whose first axis counts its samples.
namespace weir {

// Where the samples lie once the input is flattened.
Lod flat_lod(ShapeView source);

// The derived input for a batch of that request alone.
Tensor make_derived_input(const DerivedInput& wanted, ShapeView source);

}  // namespace weir
