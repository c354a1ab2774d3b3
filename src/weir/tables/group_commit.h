#pragma once

#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <utility>
#include <vector>

namespace weir::tables {

// Lets one thread do the jobs of all that are waiting, so that they share the wait for the disk.
template <typename Job>
class GroupCommit {
 public:
  // Blocks until some caller's `work` has been given a list that holds this job. Calls of `work`
  // don't overlap. If one throws, the other jobs of its list stay as it left them.
  template <typename Work>
  void run(Job& job, Work work) {
    std::unique_lock lock(mutex_);
    waiting_.push_back(&job);
    const std::uint64_t group = started_ + 1;
    changed_.wait(lock, [&] { return finished_ >= group || finished_ == started_; });
    if (finished_ >= group) return;
    ++started_;
    const std::vector<Job*> jobs = std::exchange(waiting_, {});
    lock.unlock();
    try {
      work(jobs);
    } catch (...) {
      finish();
      throw;
    }
    finish();
  }

  [[nodiscard]] std::size_t waiting() const {
    const std::scoped_lock lock(mutex_);
    return waiting_.size();
  }

 private:
  void finish() {
    const std::scoped_lock lock(mutex_);
    ++finished_;
    changed_.notify_all();
  }

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Job*> waiting_;
  std::uint64_t started_ = 0;  // Groups.
  std::uint64_t finished_ = 0;
};

}  // namespace weir::tables
