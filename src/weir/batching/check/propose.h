#pragma once

#include <span>
#include <vector>

#include "weir/backend/signature.h"
#include "weir/batching/check/flow.h"
#include "weir/batching/check/hints.h"
#include "weir/batching/execute/contract.h"

namespace weir {

// The ways in which a model might take batches, going by its names and shapes, likeliest first.
// They are guesses for trials to judge. `uses` has an entry for each input.
std::vector<Contract> propose_contracts(const Signature& signature, std::span<const InputUse> uses,
                                        const Hints& hints);

}  // namespace weir
