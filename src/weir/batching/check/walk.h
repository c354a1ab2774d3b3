#pragma once

#include <functional>
#include <optional>

#include "weir/batching/check/step.h"

namespace weir::trace {

// Applies each node's rule to a copy of `start`, which holds the inputs, once for each way through
// the graph's branches. Gives the first fault that `judge` finds in a finished pass.
std::optional<Fault> walk(const Pass& start,
                          const std::function<std::optional<Fault>(Pass&)>& judge);

}  // namespace weir::trace
