#pragma once

#include <optional>
#include <string>
#include <vector>

#include "weir/backend/engine.h"
#include "weir/batching/check/hints.h"
#include "weir/batching/check/trials.h"
#include "weir/batching/execute/contract.h"

namespace weir {

struct Verdict {
  Mode mode = Mode::solo;
  std::string reason;
  std::optional<std::string> node;  // The operator to blame, where one is.
};

struct CheckResult {
  Verdict verdict;
  Contract contract;
  std::vector<Measurement> measurements;
};

// Finds how a model takes batches, and the freest mode in which that leaves its answers alone, by
// reading its graph and running trials on `worker`. The graph must allow the mode, and so must
// the trials; with no graph, the owner's word stands in for it. Blocks
// for up to hints.check_timeout or until `stop`, and fails only if the hints don't fit the model.
Result<CheckResult> check_batching(const Engine& engine, Worker& worker, const Hints& hints,
                                   const std::stop_token& stop = {});

// For packed tokens or exact rows. The backend promises what the check would have to find out, so
// nothing is run. Fails only if the hints don't fit the model.
Result<CheckResult> take_at_its_word(const Signature& signature, const Hints& hints);

}  // namespace weir
