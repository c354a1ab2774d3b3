#pragma once

#include "weir/batching/check/step.h"

namespace weir::trace {

// Follows the runs of operators that keep samples apart as a whole, though their parts don't:
//   a packed model's sums, as differences of a running total at its offsets;
//   counting words, after a tokenizer has padded each text to the batch's longest.
// Call it once `node` has had its rule. It marks or clears the fault that the rule gave.
void follow_idioms(Pass& pass, const Node& node);

}  // namespace weir::trace
