#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "weir/schedule/job.h"

namespace weir {

struct Filling {
  struct Share {
    Job* job;
    std::int64_t samples;  // From the front of the job.
  };
  std::vector<Share> shares;
  bool full = false;  // Waiting for more jobs would not make the batch larger.
};

// Takes compatible jobs, in order, as far as the limits and the split and overrun rules allow,
// passing over those that don't fit. The first job always gets a share, so none blocks the queue.
Filling fill_batch(std::span<Job* const> jobs, const Policy& policy);

}  // namespace weir
