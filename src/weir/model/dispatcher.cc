#include "weir/model/dispatcher.h"

#include <algorithm>
#include <utility>

#include "weir/base/cpu.h"

namespace weir {
namespace {

void finish(Call& call, Result<Answer> outcome) {
  // Taking the callback lets go of what it holds, even while an audit still has the call.
  std::exchange(call.finish, nullptr)(call, std::move(outcome));
}

}  // namespace

Dispatcher::Dispatcher(Queue queue, std::int64_t max_waiting, std::size_t workers)
    : max_waiting_(max_waiting), queue_(std::move(queue)), running_(workers) {}

Result<RequestId> Dispatcher::submit(std::shared_ptr<Call> call, std::vector<Job> jobs) {
  Lock lock(mutex_);
  if (closing_) return fail(Code::unavailable, "it is being unloaded");
  WEIR_TRY(check_room());
  const RequestId id = call->id = ++last_id_;
  for (Job& job : jobs) {
    job.request = id;
    job.arrival = call->arrival;
    queue_.push(call->priority, job);
  }
  if (const auto deadline = call->deadline) {
    deadlines_.add(*deadline, id);
    if (!timer_.joinable()) {
      timer_ = std::jthread(std::bind_front(&Dispatcher::watch_deadlines, this));
    }
    if (deadlines_.next() == deadline) deadline_added_.notify_one();
  }
  calls_.emplace(id, std::move(call));
  ++waiting_;
  lock.unlock();
  work_.notify_one();
  return id;
}

Status Dispatcher::check_room() const {
  if (waiting_ < max_waiting_) return {};
  return fail(Code::unavailable, "the queue is full, with {} requests waiting", max_waiting_);
}

void Dispatcher::cancel(RequestId request) {
  Lock lock(mutex_);
  abort(lock, request, {Code::cancelled, "the request was cancelled"});
}

std::optional<Dispatcher::Batch> Dispatcher::next(std::size_t worker) {
  std::vector<std::shared_ptr<Call>> previous;
  Lock lock(mutex_);
  previous.swap(running_[worker].calls);
  lock.unlock();
  previous.clear();  // Frees tensors, which need not hold up the others.
  lock.lock();

  while (!closing_ || !calls_.empty()) {
    const Time now = Clock::now();
    if (expire_one(lock, now)) continue;
    if (const auto slices = queue_.take(now); !slices.empty()) {
      if (!queue_.empty()) work_.notify_one();
      return board(slices, now, running_[worker]);
    }
    if (const auto until = queue_.held_until()) {
      work_.wait_until(lock, *until);
    } else {
      work_.wait(lock);
    }
  }
  return std::nullopt;
}

Dispatcher::Batch Dispatcher::board(std::span<const TakenJob> slices, Time now, Running& running) {
  if (running.stop.stop_requested()) running.stop = {};
  Batch batch{.stop = running.stop.get_token()};
  batch.riders.reserve(slices.size());
  running.calls.reserve(slices.size());
  for (const TakenJob& slice : slices) {
    const std::shared_ptr<Call>& call = running.calls.emplace_back(calls_.at(slice.request));
    batch.riders.push_back({call, {&call->samples, slice.begin, slice.end}});
    batch.mode = std::min(batch.mode, slice.mode);
    if (call->taken == 0) call->queued = now - call->arrival;
    call->taken += slice.end - slice.begin;
    call->waiting = call->taken < call->samples.count;
    if (!call->waiting) --waiting_;
  }
  return batch;
}

void Dispatcher::deliver(std::span<const Rider> riders, Execution execution) {
  std::vector<Call*> complete;
  complete.reserve(riders.size());
  Lock lock(mutex_);
  const Time now = Clock::now();
  const Timing& timing = execution.timing;
  statistics_.add_execution(execution);
  queue_.costs().observe(execution.geometry.samples, execution.geometry.sample_elements,
                         timing.run);
  for (std::size_t i = 0; i < riders.size(); ++i) {
    Call& call = *riders[i].call;
    if (call.retired) continue;
    std::ranges::move(execution.answers[i], std::back_inserter(call.answer));
    call.answered += riders[i].slice.count();
    // A call may have several riders in one batch, and waited through it only once.
    if (i == 0 || riders[i - 1].call.get() != &call) call.timing += timing;
    if (call.answered < call.samples.count) continue;
    retire(call, statistics_.succeeded, now);
    statistics_.queued.add(call.queued);
    statistics_.latency.add(now - call.arrival);
    statistics_.compute.add(call.timing);
    statistics_.samples += call.samples.count;
    complete.push_back(&call);
  }
  statistics_.last_request = std::chrono::system_clock::now();
  lock.unlock();

  for (Call* call : complete) {
    std::ranges::sort(call->answer, {}, &BlockOutputs::begin);
    finish(*call, std::move(call->answer));
  }
}

void Dispatcher::reject(const Rider& rider, const Error& error) {
  Lock lock(mutex_);
  abort(lock, rider.call->id, error);
}

std::vector<Rider> Dispatcher::remaining(std::span<const Rider> riders) const {
  const Lock lock(mutex_);
  std::vector<Rider> left;
  std::ranges::copy_if(riders, std::back_inserter(left),
                       [](auto& rider) { return !rider.call->retired; });
  return left;
}

void Dispatcher::restrict_to(Mode mode) {
  const Lock lock(mutex_);
  queue_.restrict_to(mode);
}

bool Dispatcher::lower_budget(std::int64_t failed_elements) {
  const Lock lock(mutex_);
  const std::int64_t before = queue_.budget();
  queue_.lower_budget(failed_elements, Clock::now());
  return queue_.budget() < before;
}

void Dispatcher::count_failure() {
  const Lock lock(mutex_);
  statistics_.failed.add({});
}

void Dispatcher::forget_statistics() {
  const Lock lock(mutex_);
  statistics_ = {};
}

Dispatcher::Snapshot Dispatcher::snapshot() const {
  const Lock lock(mutex_);
  const auto busy = [](const Running& running) { return !running.calls.empty(); };
  return {statistics_, queue_.costs().fit(), waiting_, std::ranges::count_if(running_, busy),
          queue_.budget()};
}

void Dispatcher::close(Time deadline) {
  Lock lock(mutex_);
  closing_ = true;
  emptied_.wait_until(lock, deadline, [this] { return calls_.empty(); });
  while (!calls_.empty()) {
    abort(lock, calls_.begin()->first,
          {Code::unavailable, "it was unloaded before the request finished"});
  }
  work_.notify_all();
}

// The one place where a call leaves. Whoever retires it must then finish it.
void Dispatcher::retire(Call& call, TimeTotal& outcome, Time now) {
  call.retired = true;
  outcome.add(now - call.arrival);
  if (call.deadline) deadlines_.remove(*call.deadline, call.id);
  if (call.waiting) {
    queue_.remove(call.priority, call.id);
    --waiting_;
  }
  calls_.erase(call.id);
  if (closing_ && calls_.empty()) emptied_.notify_all();
}

// Fails a call unless it has finished. Releases the lock meanwhile.
void Dispatcher::abort(Lock& lock, RequestId request, Error error) {
  const auto found = calls_.find(request);
  if (found == calls_.end()) return;
  const std::shared_ptr<Call> call = found->second;
  retire(*call, statistics_.failed, Clock::now());
  for (const Running& running : running_) {
    const auto retired = [](const auto& rider) { return rider->retired; };
    if (std::ranges::contains(running.calls, call) && std::ranges::all_of(running.calls, retired)) {
      running.stop.request_stop();
    }
  }
  lock.unlock();
  finish(*call, std::unexpected(std::move(error)));
  lock.lock();
}

bool Dispatcher::expire_one(Lock& lock, Time now) {
  const auto overdue = deadlines_.overdue(now);
  if (!overdue) return false;
  const Call& call = *calls_.at(*overdue);
  const std::chrono::duration<double, std::milli> allowed =
      call.deadline.value_or(now) - call.arrival;
  abort(
      lock, *overdue,
      {Code::timed_out, std::format("the request's timeout of {:g} ms expired {}", allowed.count(),
                                    call.taken == 0 ? "in the queue" : "while it ran")});
  return true;
}

void Dispatcher::watch_deadlines(const std::stop_token& stop) {
  name_this_thread("weir-deadlines");
  Lock lock(mutex_);
  while (!stop.stop_requested()) {
    if (expire_one(lock, Clock::now())) continue;
    const Time until = deadlines_.next().value_or(Clock::now() + std::chrono::hours(1));
    deadline_added_.wait_until(lock, stop, until,
                               [&] { return deadlines_.next().value_or(until) < until; });
  }
}

}  // namespace weir
