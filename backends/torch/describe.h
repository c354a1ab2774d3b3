#pragma once

#include <torch/csrc/jit/api/module.h>
#include <weir/backend.h>

#include "inline_calls.h"
#include "program.h"

namespace weir::libtorch {

// What forward() is given for one argument: a declared input, all of them by name, or its default.
struct Argument {
  Names inputs;
  bool dictionary = false;
  c10::IValue otherwise;
};

// Reports forward(), translated for the batch check. Throws if it changes the module's own state,
// or returns tensors in a form that only running it can show.
void describe_script(const jit::Module& module, const std::vector<Argument>& arguments,
                     const NameOutputs& name_outputs, const WeirGraphSink& sink);

}  // namespace weir::libtorch
