#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "weir/base/clock.h"

namespace weir {

// When work that may fill `share` of the time can next start. `burst` of work can be saved up.
class DutyCycle {
 public:
  DutyCycle(double share, Duration burst) : share_(share), burst_(burst) {}

  [[nodiscard]] Time next_start() const { return paid_until_ - stretch(burst_); }
  void charge(Time start, Time end);

 private:
  [[nodiscard]] Duration stretch(Duration work) const;

  double share_;
  Duration burst_;
  Time paid_until_;
};

// One thread for optional work, such as audits, held to a fixed share of the time however busy
// the server is. It queues nothing: an offer made while it works or rests is declined.
class BackgroundLane {
 public:
  explicit BackgroundLane(double share);
  ~BackgroundLane();  // Waits for the task in progress.

  // A lock-free hint that an offer would be taken, to save preparing one that would not.
  [[nodiscard]] bool ready(Time now) const { return now >= ready_at_.load(); }

  // Never blocks. Returns whether the task will run.
  bool offer(std::move_only_function<void()> task);

  // Blocks until no task is waiting or running.
  void drain();

 private:
  void run();

  std::mutex mutex_;
  std::condition_variable changed_;
  DutyCycle cycle_;
  std::atomic<Time> ready_at_{Time::min()};  // Time::max() while a task is held.
  std::move_only_function<void()> task_;
  bool stopping_ = false;
  std::jthread thread_;
};

}  // namespace weir
