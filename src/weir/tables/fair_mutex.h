#pragma once

#include <mutex>
#include <shared_mutex>

namespace weir::tables {

// A shared mutex at which readers queue behind a waiting writer. With glibc's own, a steady stream
// of readers keeps a writer out for ever.
class FairMutex {
 public:
  void lock() {
    const std::scoped_lock turn(turnstile_);
    mutex_.lock();
  }
  void lock_shared() {
    const std::scoped_lock turn(turnstile_);
    mutex_.lock_shared();
  }
  void unlock() { mutex_.unlock(); }
  void unlock_shared() { mutex_.unlock_shared(); }

 private:
  std::mutex turnstile_;
  std::shared_mutex mutex_;
};

}  // namespace weir::tables
