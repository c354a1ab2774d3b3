#pragma once

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <stop_token>
#include <thread>
#include <vector>

#include "weir/base/clock.h"
#include "weir/base/error.h"

namespace weir {

// Runs tasks in order on a few threads, which start when first needed. Thread-safe.
class ThreadPool {
 public:
  // It must not throw, and should end soon once the token is stopped.
  using Task = std::move_only_function<void(const std::stop_token&)>;

  ThreadPool(const char* name, std::size_t max_threads, std::size_t max_waiting)
      : name_(name), max_threads_(max_threads), max_waiting_(max_waiting) {}
  ~ThreadPool() { close(Clock::now()); }

  // Never blocks. The task runs exactly once if this succeeds; otherwise the pool is full or
  // closed. It goes before those with a larger `priority`.
  Status submit(Task task, std::uint64_t priority = 0);

  // Refuses new tasks, stops those left at `deadline`, and blocks until all have run.
  void close(Time deadline);

 private:
  void run();

  const char* const name_;
  const std::size_t max_threads_;
  const std::size_t max_waiting_;
  std::mutex mutex_;
  std::condition_variable work_;
  std::condition_variable finished_;
  std::multimap<std::uint64_t, Task> waiting_;
  std::size_t unfinished_ = 0;
  bool closing_ = false;
  std::stop_source stop_;
  std::vector<std::jthread> threads_;
};

}  // namespace weir
