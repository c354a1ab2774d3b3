#pragma once

#include <vector>

#include "../support/spec.h"
#include "executor.h"

namespace weir::libtorch {

// Calls a lone unnamed output "output", and one of several "output_N".
Names with_default_names(Names names);

// A model's outputs, as two runs on made-up inputs show them, under any names that are `declared`.
// If the model runs on no such input, they must all be declared with their datatypes.
std::vector<backend::Spec> infer_outputs(Executor& executor,
                                         const std::vector<backend::Spec>& inputs,
                                         const std::vector<backend::Spec>& declared);

}  // namespace weir::libtorch
