#include "weir/base/thread_pool.h"

#include <algorithm>
#include <system_error>
#include <utility>

#include "weir/base/cpu.h"

namespace weir {

Status ThreadPool::submit(Task task, std::uint64_t priority) try {
  const std::scoped_lock lock(mutex_);
  if (closing_) return fail(Code::unavailable, "it is being unloaded");
  if (waiting_.size() >= max_waiting_) {
    return fail(Code::unavailable, "the queue is full, with {} requests waiting", waiting_.size());
  }
  if (threads_.size() < std::min(unfinished_ + 1, max_threads_)) {
    threads_.emplace_back([this] { run(); });
  }
  waiting_.emplace(priority, std::move(task));
  ++unfinished_;
  work_.notify_one();
  return {};
} catch (const std::system_error& failure) {
  return fail(Code::unavailable, "no thread could be started: {}", failure.what());
}

void ThreadPool::close(Time deadline) {
  std::unique_lock lock(mutex_);
  closing_ = true;
  work_.notify_all();
  finished_.wait_until(lock, deadline, [this] { return unfinished_ == 0; });
  const auto joined_on_return = std::exchange(threads_, {});
  lock.unlock();
  stop_.request_stop();
}

void ThreadPool::run() {
  name_this_thread(name_);
  wait_turn_on_wake();
  std::unique_lock lock(mutex_);
  while (true) {
    work_.wait(lock, [this] { return closing_ || !waiting_.empty(); });
    if (waiting_.empty()) return;
    Task task = std::move(waiting_.extract(waiting_.begin()).mapped());
    lock.unlock();
    std::exchange(task, nullptr)(stop_.get_token());
    lock.lock();
    if (--unfinished_ == 0) finished_.notify_all();
  }
}

}  // namespace weir
