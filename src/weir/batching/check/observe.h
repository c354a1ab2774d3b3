#pragma once

#include <span>
#include <vector>

#include "weir/batching/check/hints.h"
#include "weir/batching/execute/samples.h"

// Working out which axes of a model's outputs belong to the batch, and which to the lengths.
namespace weir {

// Sets the outputs' layouts from the names of their axes. Returns whether those left no doubt.
bool declare_outputs(Contract& contract);

// A request, and what the model made of it alone.
struct Observation {
  Samples request;
  std::vector<Tensor> outputs;
};

// Corrects the layouts from how the shapes moved between runs: `base`, one with `more` samples
// (the same number, for a fixed batch size), and `stretched` ones that each change one length.
// An output that did not move with the batch becomes shared.
void observe_outputs(Contract& contract, const Observation& base, const Observation& more,
                     std::span<const Observation> stretched);

// Overrides the layouts with what the user said of them.
Status impose_output_hints(Contract& contract, const Hints& hints);

}  // namespace weir
