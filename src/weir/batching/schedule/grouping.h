#pragma once

#include <span>

#include "weir/batching/schedule/cost_model.h"
#include "weir/batching/schedule/fill.h"
#include "weir/batching/schedule/job.h"

namespace weir {

// Decides which jobs are worth padding together. Sorts them by size, finds the cuts that make
// running all of them cheapest, and returns the group that holds the first job, in their order.
// Serving that group, not the cheapest one, is what keeps long requests from starving.
Group group_with_first(std::span<Job* const> jobs, const Policy& policy, const Cost& cost);

}  // namespace weir
