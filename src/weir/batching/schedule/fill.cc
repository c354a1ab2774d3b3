#include "weir/batching/schedule/fill.h"

#include <algorithm>

namespace weir {
namespace {

// What a batch holds so far.
struct Load {
  std::int64_t max_elements;
  std::int64_t samples = 0;
  std::int64_t packed_elements = 0;
  Lengths lengths{};

  void add(const Job& job, std::int64_t count) {
    samples += count;
    lengths = covering(lengths, job.lengths);
    if (job.packed_elements.empty()) return;
    const auto first = job.packed_elements.begin() + job.begin;
    packed_elements += first[count] - first[0];
  }
};

// How many samples of `job` the element budget has room for.
std::int64_t affordable(const Job& job, const Load& load, const Policy& policy) {
  const std::int64_t each =
      policy.footprint.elements(policy.run_lengths(covering(load.lengths, job.lengths)));
  std::int64_t count = std::min((load.max_elements / each) - load.samples, job.samples());
  if (!job.packed_elements.empty()) {
    const auto first = job.packed_elements.begin() + job.begin;
    const std::int64_t limit = *first + load.max_elements - load.packed_elements;
    count = std::min(count, std::upper_bound(first, first + job.samples() + 1, limit) - first - 1);
  }
  return std::max<std::int64_t>(count, 0);
}

std::int64_t share_of(const Job& job, const Load& load, const Policy& policy) {
  const std::int64_t budgeted = affordable(job, load, policy);
  const std::int64_t fitting = std::min(budgeted, policy.max_samples - load.samples);
  if ((policy.overrun ? budgeted : fitting) == job.samples()) return job.samples();
  const bool first = load.samples == 0;
  if (policy.split) return first ? std::max<std::int64_t>(fitting, 1) : fitting;
  return first ? job.samples() : 0;
}

}  // namespace

Filling fill_batch(const Group& group, const Policy& policy) {
  Filling filling;
  filling.shares.reserve(std::min(group.jobs.size(), static_cast<std::size_t>(policy.max_samples)));
  Load load{group.max_elements};
  for (Job* job : group.jobs) {
    const std::int64_t share = share_of(*job, load, policy);
    if (share > 0) {
      filling.shares.emplace_back(job, share);
      load.add(*job, share);
    }
    const bool at_limit = load.samples >= policy.max_samples;
    filling.full = filling.full || at_limit || share < job->samples();
    if (at_limit) break;
  }
  return filling;
}

}  // namespace weir
