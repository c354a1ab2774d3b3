#pragma once

#include <condition_variable>
#include <cstddef>
#include <mutex>

#include "weir/base/clock.h"

namespace weir {

// Counts what is under way, for someone to wait until nothing is. Thread-safe.
class WaitGroup {
 public:
  void enter() {
    const std::scoped_lock lock(mutex_);
    ++count_;
  }

  void leave() {
    const std::scoped_lock lock(mutex_);
    if (--count_ == 0) emptied_.notify_all();
  }

  void wait() {
    std::unique_lock lock(mutex_);
    emptied_.wait(lock, [this] { return count_ == 0; });
  }

  void wait(Time deadline) {
    std::unique_lock lock(mutex_);
    emptied_.wait_until(lock, deadline, [this] { return count_ == 0; });
  }

 private:
  std::mutex mutex_;
  std::condition_variable emptied_;
  std::size_t count_ = 0;
};

}  // namespace weir
