#pragma once

#include "weir/model/interface.h"
#include "weir/tasks/script/queue.h"

// Between the tensors that a config declares and those that its script sees.
namespace weir::script {

// For a request that check_request() has passed.
Status prepare(const Interface& interface, std::int64_t max_batch, Job& job);

// The outputs that were asked for, in that order. As in Triton, they may have any type and shape.
// One that was named must be there, unless the reply may be `partial`.
Result<Reply> to_client(const Interface& interface, const Job& job, bool partial, Reply reply);

}  // namespace weir::script
