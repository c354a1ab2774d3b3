#include "weir/tasks/script/queue.h"

#include <algorithm>
#include <ranges>

namespace weir::script {

void Job::abort(Error why) {
  if (ended) return;
  queue->withdraw(*this);
  complete(std::unexpected(std::move(why)));
}

Status Queue::room_for(Priority priority) const {
  if (closed_) return fail(Code::unavailable, "it is being unloaded");
  if (!full_ || priority < waiting_.rbegin()->first.first) return {};
  return fail(Code::unavailable, "its queue is full, with {} requests", waiting_.size());
}

Status Queue::check_room(Priority priority) const {
  const std::scoped_lock lock(mutex_);
  return room_for(priority);
}

Status Queue::runnable(const SequenceSlot* slot) const {
  const bool any =
      std::ranges::any_of(instances_, [](const PerInstance& each) { return !each.trouble; });
  const auto& trouble = instances_[slot != nullptr ? slot->instance : 0].trouble;
  if (!trouble || (slot == nullptr && any)) return {};
  return std::unexpected(*trouble);
}

Status Queue::ready() const {
  const std::scoped_lock lock(mutex_);
  return runnable(nullptr);
}

Status Queue::admit(const std::shared_ptr<Job>& job) {
  std::unique_lock lock(mutex_);
  WEIR_TRY(runnable(job->slot()));
  WEIR_TRY(room_for(key_of(*job).first));
  Error why = full_ ? Error{Code::unavailable,
                            "it gave its place in the queue to a request of higher priority"}
                    : Error();
  waiting_.emplace(key_of(*job), job);
  const auto shed =
      full_ ? std::move(waiting_.extract(std::prev(waiting_.end())).mapped()) : nullptr;
  note_size();
  wake_for(*job);
  lock.unlock();
  if (shed) shed->complete(std::unexpected(std::move(why)));
  return {};
}

void Queue::wake_for(const Job& job) {
  const SequenceSlot* const slot = job.slot();
  const auto chosen = slot != nullptr
                          ? instances_.begin() + static_cast<std::ptrdiff_t>(slot->instance)
                          : std::ranges::find_if(instances_, &PerInstance::idle);
  if (chosen != instances_.end() && std::exchange(chosen->idle, false)) chosen->bell->ring();
}

void Queue::withdraw(Job& job) {
  const std::scoped_lock lock(mutex_);
  waiting_.erase(key_of(job));
  note_size();
  if (!job.holder) return;
  instances_[*job.holder].withdrawn.push_back(job.request.number);
  instances_[*job.holder].bell->ring();
}

Jobs Queue::take(std::size_t instance, Time& again) {
  const std::scoped_lock lock(mutex_);
  Jobs batch;
  std::int64_t samples = 0;
  bool complete = false;
  for (const auto& job : waiting_ | std::views::values) {
    if (job->slot() != nullptr && job->slot()->instance != instance) continue;
    complete = !batch.empty() && (samples + job->samples > limits_.max_samples ||
                                  job->shapes != batch.front()->shapes);
    if (complete) break;
    batch.push_back(job);
    samples += job->samples;
    complete = samples >= limits_.max_samples.value_or(0);
    if (complete) break;
  }
  if (!batch.empty() && !complete && !closed_ && limits_.max_delay > Duration()) {
    const Time due = std::ranges::min(batch, {}, &Job::arrival)->arrival + limits_.max_delay;
    if (Clock::now() < due) {
      again = std::min(again, due);
      batch.clear();
    }
  }
  instances_[instance].idle = batch.empty();
  for (const auto& job : batch) {
    job->holder = instance;
    waiting_.erase(key_of(*job));
  }
  note_size();
  if (!batch.empty() && !waiting_.empty()) wake_for(*waiting_.begin()->second);
  return batch;
}

std::vector<RequestId> Queue::take_withdrawn(std::size_t instance) {
  const std::scoped_lock lock(mutex_);
  return std::exchange(instances_[instance].withdrawn, {});
}

void Queue::set_trouble(std::size_t instance, std::optional<Error> trouble) {
  std::unique_lock lock(mutex_);
  instances_[instance].trouble = std::move(trouble);
  instances_[instance].idle = false;
  std::vector<std::pair<std::shared_ptr<Job>, Error>> stranded;
  for (const auto& job : waiting_ | std::views::values) {
    if (const Status runs = runnable(job->slot()); !runs) stranded.emplace_back(job, runs.error());
  }
  if (!waiting_.empty()) wake_for(*waiting_.begin()->second);
  lock.unlock();
  for (auto& [job, why] : stranded) job->abort(std::move(why));
}

void Queue::count_execution(const Jobs& batch, Time began, const Timing& timing) {
  const std::scoped_lock lock(mutex_);
  BatchStatistics& statistics = report_.statistics;
  std::int64_t samples = 0;
  for (const auto& job : batch) {
    samples += job->samples;
    statistics.queued.add(began - job->arrival);
    statistics.compute.add(timing);
  }
  statistics.batches[samples].add(timing);
  ++statistics.executions;
}

void Queue::count_restart() {
  const std::scoped_lock lock(mutex_);
  ++report_.restarts;
}

void Queue::forget_statistics() {
  const std::scoped_lock lock(mutex_);
  report_.statistics = {};
}

ScriptReport Queue::report() const {
  const std::scoped_lock lock(mutex_);
  ScriptReport made = report_;
  made.waiting = std::ssize(waiting_);
  return made;
}

void Queue::close() {
  const std::scoped_lock lock(mutex_);
  closed_ = true;
  for (const PerInstance& each : instances_) each.bell->ring();
}

void Queue::fail_waiting(const Error& why) {
  std::unique_lock lock(mutex_);
  const auto left = std::exchange(waiting_, {});
  note_size();
  lock.unlock();
  for (const auto& job : left | std::views::values) job->complete(std::unexpected(why));
}

}  // namespace weir::script
