#include "weir/tables/table_pool.h"

#include <utility>

namespace weir::tables {
namespace {

constexpr std::size_t kMaxThreads = 1024;
constexpr std::size_t kMaxWaitingTasks = 4096;

}  // namespace

TablePool::TablePool(const char* name, std::size_t threads_for_each)
    : threads_for_each_(threads_for_each), threads_(name, kMaxThreads, kMaxWaitingTasks) {}

Status TablePool::submit(const std::string& table, Task task) {
  const std::scoped_lock lock(mutex_);
  const auto found = lines_.find(table);
  if (found == lines_.end() || found->second.running < threads_for_each_) {
    WEIR_TRY(threads_.submit([this, table, task = std::move(task)](const std::stop_token&) mutable {
      work_through(table, std::move(task));
    }));
    ++lines_[table].running;
    return {};
  }
  std::deque<Task>& waiting = found->second.waiting;
  if (waiting.size() >= kMaxWaitingTasks) {
    return fail(Code::unavailable, "the queue is full, with {} requests waiting", waiting.size());
  }
  waiting.push_back(std::move(task));
  return {};
}

void TablePool::work_through(const std::string& table, Task task) {
  while (true) {
    std::exchange(task, nullptr)();
    const std::scoped_lock lock(mutex_);
    Line& line = lines_[table];
    if (line.waiting.empty()) {
      if (--line.running == 0) lines_.erase(table);
      return;
    }
    task = std::move(line.waiting.front());
    line.waiting.pop_front();
  }
}

}  // namespace weir::tables
