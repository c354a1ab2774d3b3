#pragma once

#include <vector>

#include "../support/spec.h"
#include "executor.h"

namespace weir::libtorch {

// Calls a lone unnamed output "output", and one of several "output_N".
Names with_default_names(Names names);

// A model's outputs, as two runs on made-up inputs show them, under any names that are `declared`.
// If the model runs on no such input, they must all be declared with their datatypes.
Specs infer_outputs(Executor& executor, const Specs& inputs, const Specs& declared,
                    const Names& paths);

}  // namespace weir::libtorch
