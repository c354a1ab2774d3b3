#include "weir/base/background_lane.h"

#include <algorithm>
#include <exception>
#include <utility>

#include "weir/base/cpu.h"
#include "weir/base/log.h"

namespace weir {
namespace {

constexpr auto kBurst = std::chrono::milliseconds(50);

}  // namespace

void DutyCycle::charge(Time start, Time end) {
  paid_until_ = std::max(paid_until_, start) + stretch(end - start);
}

Duration DutyCycle::stretch(Duration work) const {
  return std::chrono::round<Duration>(work / share_);
}

BackgroundLane::BackgroundLane(double share) : cycle_(share, kBurst), thread_([this] { run(); }) {}

BackgroundLane::~BackgroundLane() {
  const std::scoped_lock lock(mutex_);
  stopping_ = true;
  changed_.notify_all();
}

bool BackgroundLane::offer(std::move_only_function<void()> task) {
  const std::scoped_lock lock(mutex_);
  if (!ready(Clock::now())) return false;
  ready_at_ = Time::max();
  task_ = std::move(task);
  changed_.notify_all();
  return true;
}

void BackgroundLane::drain() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return ready_at_.load() != Time::max(); });
}

void BackgroundLane::run() {
  name_this_thread("weir-background");
  wait_turn_on_wake();
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [this] { return stopping_ || task_; });
    if (!task_) return;
    auto task = std::exchange(task_, nullptr);
    lock.unlock();
    const Time start = Clock::now();
    try {
      std::exchange(task, nullptr)();
    } catch (const std::exception& failure) {
      log::warning("background work was dropped: {}", failure.what());
    }
    cycle_.charge(start, Clock::now());
    lock.lock();
    ready_at_ = cycle_.next_start();
    changed_.notify_all();
  }
}

}  // namespace weir
