#pragma once

#include <condition_variable>
#include <cstddef>
#include <memory>
#include <mutex>

#include "weir/base/clock.h"

namespace weir {

// Counts what is under way, for someone to wait until nothing is. Thread-safe.
class WaitGroup {
 public:
  struct Leave {
    void operator()(WaitGroup* group) const {
      const std::scoped_lock lock(group->mutex_);
      if (--group->count_ == 0) group->emptied_.notify_all();
    }
  };
  using Member = std::unique_ptr<WaitGroup, Leave>;  // Is counted for as long as it lasts.

  [[nodiscard]] Member enter() {
    const std::scoped_lock lock(mutex_);
    ++count_;
    return Member(this);
  }

  void wait() {
    std::unique_lock lock(mutex_);
    emptied_.wait(lock, [this] { return count_ == 0; });
  }

  void wait(Time deadline) {
    // On the system's clock this would overflow, and the wait would spin with the lock held.
    if (deadline == Time::max()) return wait();
    std::unique_lock lock(mutex_);
    emptied_.wait_until(lock, deadline, [this] { return count_ == 0; });
  }

 private:
  std::mutex mutex_;
  std::condition_variable emptied_;
  std::size_t count_ = 0;
};

}  // namespace weir
