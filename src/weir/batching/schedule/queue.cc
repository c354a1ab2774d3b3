#include "weir/batching/schedule/queue.h"

#include <algorithm>
#include <limits>

#include "weir/batching/schedule/grouping.h"

namespace weir {
namespace {

// These bound the work of forming one batch, however long the queue.
constexpr std::size_t kMaxScanned = 4096;
constexpr std::int64_t kBatchesPlanned = 8;

constexpr std::int64_t kLastSample = std::numeric_limits<std::int64_t>::max();

}  // namespace

void Queue::push(Priority priority, const Job& job) {
  jobs_.emplace_hint(jobs_.end(), Rank{priority, job.request, job.end}, job);
}

void Queue::remove(Priority priority, RequestId request) {
  jobs_.erase(jobs_.lower_bound({priority, request, 0}),
              jobs_.upper_bound({priority, request, kLastSample}));
}

std::optional<Time> Queue::held_until() const {
  if (jobs_.empty()) return std::nullopt;
  return jobs_.begin()->second.arrival + policy_.max_delay;
}

bool Queue::compatible(const Job& first, const Job& other) const {
  // A job that may not be padded can still join others of its exact shape, when it leads.
  if (mode_of(other) < mode_of(first) || other.batch_key != first.batch_key) return false;
  const LengthSet free = mode_of(first) == Mode::padded ? policy_.paddable : LengthSet();
  for (std::size_t i = 0; i < kMaxLengths; ++i) {
    if (!free[i] && other.lengths[i] != first.lengths[i]) return false;
  }
  return true;
}

// The first job and those worth running with it, in their order.
Group Queue::companions() {
  const Job& first = jobs_.begin()->second;
  const auto wanted = static_cast<std::size_t>(policy_.max_samples * kBatchesPlanned);
  std::vector<Job*> found;
  bool uneven = false;
  std::size_t scanned = 0;
  for (auto& [rank, job] : jobs_) {
    if (found.size() == wanted || ++scanned > kMaxScanned) break;
    if (!compatible(first, job)) continue;
    found.push_back(&job);
    uneven = uneven || job.lengths != first.lengths;
  }
  if (uneven && !policy_.free_padding) return group_with_first(found, policy_, costs_.fit());
  return {std::move(found), policy_.max_elements};
}

void Queue::lower_budget(std::int64_t failed_elements, Time now) {
  policy_.max_elements = std::clamp<std::int64_t>(failed_elements / 2, 1, policy_.max_elements);
  budget_changed_ = now;
}

void Queue::recover_budget(Time now) {
  if (policy_.max_elements == whole_budget_ || now < budget_changed_ + kRecovery) return;
  policy_.max_elements = std::min(policy_.max_elements * 2, whole_budget_);
  budget_changed_ = now;
}

std::vector<TakenJob> Queue::take(Time now) {
  if (jobs_.empty()) return {};
  recover_budget(now);
  Job& first = jobs_.begin()->second;
  const Filling filling = mode_of(first) == Mode::solo
                              ? Filling{.shares = {{&first, first.samples()}}, .full = true}
                              : fill_batch(companions(), policy_);
  if (!filling.full && now < first.arrival + policy_.max_delay) return {};

  std::vector<TakenJob> batch;
  batch.reserve(filling.shares.size());
  auto at = jobs_.begin();
  for (const auto& [job, samples] : filling.shares) {
    batch.push_back({job->request, job->begin, job->begin + samples, mode_of(*job)});
    job->begin += samples;
    while (&at->second != job) ++at;
    if (job->samples() == 0) at = jobs_.erase(at);
  }
  return batch;
}

}  // namespace weir
