#pragma once

#include <list>

#include "weir/base/error.h"
#include "weir/batching/execute/contract.h"
#include "weir/batching/execute/samples.h"
#include "weir/batching/schedule/job.h"

namespace weir {

// Whether each sample's part of `input` is of a kind that the batch check vouches for padding.
bool values_allow_padding(const Contract& contract, Slice slice, std::size_t input);

// What to queue for a request: one job, or for ragged samples one for each run of equal lengths.
// The jobs point into `request`, and still need their id and arrival. Fails for a request that
// `policy` could never run.
Result<std::list<Job>> make_jobs(const Contract& contract, const Policy& policy,
                                 const Samples& request);

}  // namespace weir
