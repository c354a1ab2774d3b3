#include "team.h"

#include <hwy/cache_control.h>
#include <pthread.h>

#include <algorithm>
#include <chrono>

namespace weir::encoder {
namespace {

// Whether `ready` came true within about the time that it takes to wake a thread a few times.
template <typename Ready>
bool spin_until(const Ready& ready) {
  const auto end = std::chrono::steady_clock::now() + std::chrono::microseconds(200);
  do {
    for (int i = 0; i < 64; ++i) {
      if (ready()) return true;
      hwy::Pause();
    }
    std::this_thread::yield();  // The one awaited may need this core.
  } while (std::chrono::steady_clock::now() < end);
  return false;
}

}  // namespace

Team::Team(std::size_t size) {
  try {
    for (std::size_t thread = 1; thread < size; ++thread) {
      helpers_.emplace_back([this, thread] { help(thread); });
    }
  } catch (...) {
    dismiss();
    throw;
  }
}

Team::~Team() { dismiss(); }

void Team::dismiss() {
  untaken_ = -1;
  untaken_.notify_all();
}

std::size_t Team::parts_for(std::size_t count) const {
  constexpr std::size_t kPartsEach = 8;
  return std::min(count, size() == 1 ? 1 : size() * kPartsEach);
}

void Team::run(std::size_t tasks, const void* context, Call call) {
  if (helpers_.empty() || tasks <= 1) {
    for (std::size_t task = 0; task < tasks; ++task) call(context, task, 0);
    return;
  }
  context_ = context;
  call_ = call;
  tasks_ = tasks;
  finished_ = 0;
  untaken_ = static_cast<std::int32_t>(tasks);
  untaken_.notify_all();
  take_tasks(0);
  if (spin_until([&] { return finished_ == tasks; })) return;
  for (std::size_t seen = finished_; seen != tasks; seen = finished_) finished_.wait(seen);
}

void Team::take_tasks(std::size_t thread) {
  for (std::int32_t left = untaken_; left > 0;) {
    if (!untaken_.compare_exchange_weak(left, left - 1)) continue;
    const std::size_t tasks = tasks_;
    call_(context_, tasks - static_cast<std::size_t>(left), thread);
    if (++finished_ == tasks && thread != 0) finished_.notify_one();
    left = untaken_;
  }
}

void Team::help(std::size_t thread) {
  pthread_setname_np(pthread_self(), "weir-encoder");
  while (untaken_ >= 0) {
    take_tasks(thread);
    if (!spin_until([&] { return untaken_ != 0; })) untaken_.wait(0);
  }
}

}  // namespace weir::encoder
