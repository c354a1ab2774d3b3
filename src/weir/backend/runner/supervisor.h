#pragma once

#include <condition_variable>
#include <deque>
#include <filesystem>
#include <functional>
#include <limits>
#include <memory>
#include <mutex>
#include <vector>

#include "weir/backend/runner/runner.h"
#include "weir/base/thread_pool.h"

namespace weir::runner {

// Starts this process's runners, and notices their deaths. Thread-safe.
class Supervisor {
 public:
  // Each costs over 10 MB, so past this many for a backend, models share them.
  static constexpr std::size_t kRunnersBeforeSharing = 8;

  // It lasts as long as the process, since runners die with the thread that started them.
  static Supervisor& instance();

  // Blocks. The runner ends when the last of those who were given it lets go.
  Result<std::shared_ptr<Runner>> place(const std::filesystem::path& program,
                                        const std::filesystem::path& library, bool alone);

  // Calls `look` a few times a second, until it returns false. It must not block.
  void watch(std::move_only_function<bool()> look);

  // For loading a model again, which no one request should be able to call off.
  ThreadPool& restarts() { return restarts_; }

 private:
  struct Placed {
    std::filesystem::path library;
    bool alone;
    std::size_t account;
    std::weak_ptr<Runner> runner;
  };

  Supervisor();
  void supervise();
  Result<std::shared_ptr<Runner>> choose(const std::filesystem::path& program,
                                         const std::filesystem::path& library, bool alone);

  const pid_t process_ = getpid();
  std::mutex mutex_;
  std::condition_variable asked_;
  std::deque<std::move_only_function<void()>> errands_;

  // These are the thread's.
  std::vector<Placed> placed_;
  std::vector<std::move_only_function<bool()>> looks_;

  ThreadPool restarts_{"weir-restart", kRunnersBeforeSharing,
                       std::numeric_limits<std::size_t>::max()};
};

}  // namespace weir::runner
