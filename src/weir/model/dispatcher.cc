#include "weir/model/dispatcher.h"

#include <algorithm>
#include <ranges>
#include <thread>
#include <tuple>
#include <utility>

#include "weir/base/cpu.h"

namespace weir {
namespace {

// The request's answer so far, and `more`.
Result<Answer> with_more(QueuedRequest& request, Answer& more) {
  std::size_t bytes = 0;
  for (const BlockOutputs& block : more) {
    for (const Value& output : block.outputs) bytes += raw_size(output.tensor);
  }
  if (!request.answer) return std::move(request.answer);
  // Joining blocks makes a copy of them.
  const bool joined = !request.answer->empty() || more.size() > 1;
  WEIR_TRY(request.answer_memory.grow(joined ? 2 * bytes : bytes));
  std::ranges::move(more, std::back_inserter(*request.answer));
  return std::move(request.answer);
}

}  // namespace

void QueuedRequest::abort(Error why) { dispatcher->finish(*this, std::unexpected(std::move(why))); }

Dispatcher::Dispatcher(Queue queue, std::int64_t max_waiting, std::size_t workers)
    : max_waiting_(max_waiting), queue_(std::move(queue)), running_(workers) {}

Status Dispatcher::admit(const SharedRequest& request) {
  Requests place = {{{request->priority, request->number}, request}};
  std::list<SharedRequest> arrival(request->jobs.empty() ? 0 : 1, request);
  Lock lock(mutex_);
  if (closing_) return fail(Code::unavailable, "it is being unloaded");
  WEIR_TRY(check_room(request->priority));
  const SharedRequest shed = full() ? waiting_.rbegin()->second : nullptr;
  waiting_.merge(place);
  if (!arrival.empty()) request_bytes_ += request->queued_bytes = request->input_memory.bytes();
  arrived_.splice(arrived_.end(), arrival);
  if (shed) {
    finish(lock, *shed, catch_bad_alloc([]() -> Result<Reply> {
             return fail(
                 Code::unavailable,
                 "the queue is full, and a request of a higher priority took this one's place");
           }));
  } else {
    note_room();
    lock.unlock();
  }
  work_.notify_one();
  return {};
}

void Dispatcher::enqueue(const SharedRequest& request) {
  Lock lock(mutex_);
  if (request->retired) return;
  arrived_.push_back(request);
  request_bytes_ += request->queued_bytes = request->input_memory.bytes();
  lock.unlock();
  work_.notify_one();
}

Status Dispatcher::check_room(Priority priority) const {
  if (priority <= lowest_admitted_) return {};
  return fail(Code::unavailable, "the queue is full, with {} requests waiting", max_waiting_);
}

void Dispatcher::note_room() {
  lowest_admitted_ =
      std::ssize(waiting_) < max_waiting_ ? kNoPriority : waiting_.rbegin()->second->priority - 1;
}

// The one place where a request leaves. Whoever retires it must then complete it.
void Dispatcher::retire(QueuedRequest& request) {
  request.retired = true;
  request_bytes_ -= request.queued_bytes;
  const std::pair key(request.priority, request.number);
  // The queue's jobs point into it, so it is kept until they are gone.
  if (started_.erase(key) == 0) departed_.insert(waiting_.extract(key));
  note_room();
  if (closing_ && waiting_.empty() && started_.empty()) emptied_.notify_all();
}

void Dispatcher::finish(QueuedRequest& request, Result<Reply> outcome) {
  Lock lock(mutex_);
  if (!request.retired) finish(lock, request, std::move(outcome));
}

void Dispatcher::finish(Lock& lock, QueuedRequest& request, Result<Reply> outcome) {
  const SharedRequest kept = request.weak_from_this().lock();
  retire(request);
  for (Batch& batch : running_) {
    if (std::ranges::contains(batch.requests, kept)) reconsider(batch);
  }
  const char* const where = request.taken == 0 ? " in the queue" : " while it ran";
  lock.unlock();
  // So that its memory is freed even while every worker is busy. One that is choosing will do it.
  if (const Lock choosing(queue_mutex_, std::try_to_lock); choosing) {
    std::ignore = catch_bad_alloc([this] { return update_queue(), Status(); });
  }
  if (!outcome && outcome.error().code == Code::timed_out) {
    outcome.error() =
        catch_bad_alloc([&] { return Error{Code::timed_out, outcome.error().message + where}; });
  }
  request.complete(std::move(outcome));
}

void Dispatcher::reconsider(Batch& batch) {
  const auto left = [](const Slice& slice) { return QueuedRequest::of(slice).retired.load(); };
  if (std::ranges::all_of(batch.running, left)) {
    batch.stop.request_stop();
  } else if (std::ranges::any_of(batch.running, left)) {
    batch.give_up = batch.began + std::chrono::seconds(1) + (4 * longest_run_);
    stalled_.notify_one();
    if (stall_watcher_.joinable()) return;
    try {
      stall_watcher_ = std::jthread(std::bind_front(&Dispatcher::stop_stalled_runs, this));
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next to leave tries.
    }
  }
}

void Dispatcher::stop_stalled_runs(const std::stop_token& stop) {
  name_this_thread("weir-stalls");
  const auto soonest = [this] {
    Time time = Time::max();
    for (const Batch& batch : running_) time = std::min(time, batch.give_up.value_or(time));
    return time;
  };
  Lock lock(mutex_);
  while (!stop.stop_requested()) {
    const Time wake = std::min(soonest(), Clock::now() + std::chrono::hours(1));
    stalled_.wait_until(lock, stop, wake, [&] { return soonest() < wake; });
    for (Batch& batch : running_) {
      if (batch.give_up.value_or(Time::max()) > Clock::now()) continue;
      batch.give_up.reset();
      batch.stop.request_stop();
    }
  }
}

std::stop_token Dispatcher::narrow(const Batch& batch, std::span<const Slice> slices) {
  const Lock lock(mutex_);
  Batch& own = running_[static_cast<std::size_t>(&batch - running_.data())];
  own.running.assign_range(slices);
  own.stop = {};
  own.began = Clock::now();
  own.give_up.reset();
  reconsider(own);
  return own.stop.get_token();
}

void Dispatcher::update_queue() {
  Requests departed;
  {
    const Lock lock(mutex_);
    departed.swap(departed_);
    incoming_.splice(incoming_.end(), arrived_);
  }
  for (const SharedRequest& request : std::views::values(departed)) queue_.remove(request->number);
  for (; !incoming_.empty(); incoming_.pop_front()) {
    if (!incoming_.front()->retired) queue_.push(incoming_.front()->jobs);
  }
}

const Dispatcher::Batch* Dispatcher::next(std::size_t worker) {
  Batch& batch = running_[worker];
  std::vector<SharedRequest> previous;
  {
    const Lock lock(mutex_);
    previous.swap(batch.requests);
    batch.give_up.reset();
  }
  previous.clear();  // Frees tensors, which need not hold up the others.
  batch.slices.clear();

  std::vector<Job> jobs;
  while (batch.slices.empty()) {
    try {
      if (jobs.empty()) jobs = wait_for_jobs();
      if (jobs.empty()) return nullptr;
      start(jobs, batch);
      jobs.clear();
    } catch (const std::bad_alloc&) {
      // These few bytes are no one request's, and nothing is lost by trying again.
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  }
  return &batch;
}

// None once closed.
std::vector<Job> Dispatcher::wait_for_jobs() {
  while (true) {
    Lock choosing(queue_mutex_);
    update_queue();
    if (auto jobs = queue_.take(Clock::now()); !jobs.empty()) {
      if (!queue_.empty()) work_.notify_one();
      return jobs;
    }
    const auto until = queue_.held_until();
    Lock lock(mutex_);
    choosing.unlock();
    if (closing_ && waiting_.empty() && started_.empty()) return {};
    if (!arrived_.empty() || !departed_.empty()) continue;
    until ? void(work_.wait_until(lock, *until)) : work_.wait(lock);
  }
}

void Dispatcher::start(std::span<const Job> jobs, Batch& batch) {
  batch.slices.reserve(jobs.size());
  const Lock lock(mutex_);
  batch.requests.reserve(jobs.size());
  batch.running.reserve(jobs.size());
  if (batch.stop.stop_requested()) batch.stop = {};
  batch.mode = Mode::padded;
  const Time now = Clock::now();
  for (const Job& job : jobs) {
    const auto place = waiting_.find({job.priority, job.request});
    // One that is overdue is about to be aborted.
    if (place == waiting_.end() || place->second->deadline.value_or(Time::max()) <= now) continue;
    QueuedRequest& request = *batch.requests.emplace_back(place->second);
    batch.slices.push_back({&request, job.begin, job.end});
    batch.mode = std::min(batch.mode, job.mode);
    if (request.taken == 0) request.queued = now - request.arrival;
    request.taken += job.samples();
    if (request.taken == request.count) started_.insert(waiting_.extract(place));
  }
  batch.running = batch.slices;
  batch.began = now;
  note_room();
}

std::vector<QueuedRequest*> Dispatcher::deliver(std::span<const Slice> slices,
                                                Execution execution) {
  const auto& [geometry, timing, answers] = execution;
  {
    const Lock choosing(queue_mutex_);
    queue_.costs().observe(geometry.samples, geometry.sample_elements, timing.run);
  }
  std::vector<QueuedRequest*> whole;
  whole.reserve(slices.size());
  const Lock lock(mutex_);
  statistics_.add_execution(execution);
  longest_run_ = std::max(longest_run_, timing.run);
  for (std::size_t i = 0; i < slices.size(); ++i) {
    QueuedRequest& request = QueuedRequest::of(slices[i]);
    if (request.retired) continue;
    request.answer = catch_bad_alloc([&] { return with_more(request, execution.answers[i]); });
    request.answered += slices[i].count();
    // A request may have several slices in one batch, and waited through it only once.
    if (i == 0 || slices[i - 1].request != &request) request.timing += timing;
    if (request.answer && request.answered < request.count) continue;
    retire(request);
    statistics_.queued.add(request.queued);
    statistics_.compute.add(request.timing);
    whole.push_back(&request);
  }
  return whole;
}

void Dispatcher::restrict_to(Mode mode) {
  const Lock choosing(queue_mutex_);
  queue_.restrict_to(mode);
}

bool Dispatcher::lower_budget(std::int64_t failed_elements) {
  const Lock choosing(queue_mutex_);
  const std::int64_t before = queue_.budget();
  queue_.lower_budget(failed_elements, Clock::now());
  return queue_.budget() < before;
}

void Dispatcher::forget_statistics() {
  const Lock lock(mutex_);
  statistics_ = {};
}

Dispatcher::Snapshot Dispatcher::snapshot() const {
  const Lock choosing(queue_mutex_);
  const Lock lock(mutex_);
  const auto busy = [](const Batch& batch) { return !batch.requests.empty(); };
  return {statistics_,          queue_.costs().fit(),
          std::ssize(waiting_), std::ranges::count_if(running_, busy),
          queue_.budget(),      request_bytes_};
}

void Dispatcher::close(Time deadline) {
  Lock lock(mutex_);
  closing_ = true;
  const auto empty = [this] { return waiting_.empty() && started_.empty(); };
  emptied_.wait_until(lock, deadline, empty);
  for (; !empty(); lock.lock()) {
    finish(lock, *(waiting_.empty() ? started_ : waiting_).begin()->second,
           fail(Code::unavailable, "it was unloaded before the request finished"));
  }
  work_.notify_all();
}

}  // namespace weir
