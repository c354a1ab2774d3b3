#include "weir/batching/schedule/queue.h"

#include <algorithm>
#include <ranges>

#include "weir/batching/schedule/grouping.h"

namespace weir {
namespace {

// These bound the work of forming one batch, however long the queue.
constexpr std::size_t kMaxScanned = 4096;
constexpr std::int64_t kBatchesPlanned = 8;

}  // namespace

void Queue::push(std::list<Job>& jobs) {
  Requests one = {{jobs.front().priority, {}}};
  Requests::iterator& place = places_[jobs.front().request];
  place = requests_.insert(one.extract(one.begin()));
  place->second.jobs.swap(jobs);
}

void Queue::remove(RequestId request) {
  if (const auto place = places_.extract(request)) requests_.erase(place.mapped());
}

std::optional<Time> Queue::held_until() const {
  if (empty()) return std::nullopt;
  return requests_.begin()->second.jobs.front().arrival + policy_.max_delay;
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
  const Job& first = first_job();
  const auto wanted = static_cast<std::size_t>(policy_.max_samples * kBatchesPlanned);
  std::vector<Job*> found;
  bool uneven = false;
  std::size_t scanned = 0;
  for (Job& job :
       requests_ | std::views::values | std::views::transform(&Entry::jobs) | std::views::join) {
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

std::vector<Job> Queue::take(Time now) {
  if (empty()) return {};
  recover_budget(now);
  Job& first = first_job();
  const Filling filling = mode_of(first) == Mode::solo
                              ? Filling{.shares = {{&first, first.samples()}}, .full = true}
                              : fill_batch(companions(), policy_);
  if (!filling.full && now < first.arrival + policy_.max_delay) return {};

  std::vector<Job> batch;
  batch.reserve(filling.shares.size());
  for (const auto& [job, samples] : filling.shares) {
    Job& taken = batch.emplace_back(*job);
    job->begin = taken.end = job->begin + samples;
    taken.mode = mode_of(*job);
  }
  count_turn();
  remove_taken(filling);
  return batch;
}

void Queue::count_turn() {
  Entry& leader = requests_.begin()->second;
  if (++leader.batches_led % kBatchesPerTurn != 0) return;
  places_.at(leader.jobs.front().request) = requests_.insert(requests_.extract(requests_.begin()));
}

// A request's jobs come in their order, so its list is walked once.
void Queue::remove_taken(const Filling& filling) {
  RequestId id = 0;
  std::list<Job>* jobs = nullptr;
  std::list<Job>::iterator at;
  for (const Job* job : std::views::keys(filling.shares)) {
    if (job->samples() > 0) continue;
    if (const RequestId last = std::exchange(id, job->request); jobs == nullptr || last != id) {
      jobs = &places_.at(id)->second.jobs;
      at = jobs->begin();
    }
    while (&*at != job) ++at;
    at = jobs->erase(at);
    if (jobs->empty()) remove(id);
  }
}

}  // namespace weir
