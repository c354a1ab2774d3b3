#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <string>

#include "weir/base/thread_pool.h"

namespace weir::tables {

// Threads of which no table may hold more than a few, so that tasks which wait on one table leave
// the others theirs. They start only when needed. Thread-safe.
class TablePool {
 public:
  using Task = std::move_only_function<void()>;

  TablePool(const char* name, std::size_t threads_for_each);

  // As ThreadPool's two.
  Status submit(const std::string& table, Task task);
  void close() { threads_.close(Clock::now()); }

 private:
  struct Line {
    std::size_t running = 0;
    std::deque<Task> waiting;
  };

  void work_through(const std::string& table, Task task);

  const std::size_t threads_for_each_;
  std::mutex mutex_;
  std::map<std::string, Line> lines_;
  ThreadPool threads_;
};

}  // namespace weir::tables
