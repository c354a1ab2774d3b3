#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "weir/batching/schedule/job.h"

namespace weir {

// Compatible jobs, in their order, and the most elements to put in a batch of them.
struct Group {
  std::vector<Job*> jobs;
  std::int64_t max_elements;
};

struct Filling {
  std::vector<std::pair<Job*, std::int64_t>> shares;  // So many samples from the front of each job.
  bool full = false;  // Waiting for more jobs would not make the batch larger.
};

// Takes the jobs in order, as far as the limits and the split and overrun rules allow,
// passing over those that don't fit. The first job always gets a share, so none blocks the queue.
Filling fill_batch(const Group& group, const Policy& policy);

}  // namespace weir
