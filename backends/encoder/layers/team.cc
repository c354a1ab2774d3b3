#include "team.h"

#include <hwy/cache_control.h>
#include <pthread.h>

#include <algorithm>
#include <chrono>
#include <optional>
#include <utility>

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

// While a thread runs a task, its number in its team.
thread_local std::optional<std::size_t> t_busy_thread;

}  // namespace

template <typename Done>
void Team::wait_until(const Done& done) {
  for (std::uint32_t seen = events_; !done(); seen = events_) {
    if (!spin_until([&] { return events_ != seen; })) events_.wait(seen);
  }
}

Team::Team(std::size_t size) : inner_(std::max<std::size_t>(size, 1)) {
  try {
    for (std::size_t thread = 1; thread < size; ++thread) {
      helpers_.emplace_back([this, thread] {
        pthread_setname_np(pthread_self(), "weir-encoder");
        wait_until([&] {
          take_any_tasks(thread);
          return dismissed_.load();
        });
      });
    }
  } catch (...) {
    dismiss();
    throw;
  }
}

Team::~Team() { dismiss(); }

void Team::dismiss() {
  dismissed_ = true;
  announce();
}

void Team::announce() {
  ++events_;
  events_.notify_all();
}

std::size_t Team::parts_for(std::size_t count) const {
  constexpr std::size_t kPartsEach = 8;
  return std::min(count, size() == 1 ? 1 : size() * kPartsEach);
}

void Team::run(std::size_t tasks, const void* context, Call call) {
  const std::optional<std::size_t> busy = size() == 1 ? std::nullopt : t_busy_thread;
  const std::size_t thread = busy.value_or(0);
  if (size() == 1 || tasks <= 1) {
    for (std::size_t task = 0; task < tasks; ++task) call(context, task, thread);
    return;
  }
  Job& job = busy ? inner_[thread] : outer_;
  job.context = context;
  job.call = call;
  job.tasks = tasks;
  job.unfinished = tasks;
  job.untaken = tasks;
  announce();
  take_tasks(job, thread);
  wait_until([&] {
    if (!busy) take_any_tasks(thread);
    return job.unfinished == 0;
  });
}

void Team::take_any_tasks(std::size_t thread) {
  take_tasks(outer_, thread);
  for (std::size_t i = 1; i < size(); ++i) take_tasks(inner_[(thread + i) % size()], thread);
}

void Team::take_tasks(Job& job, std::size_t thread) {
  for (std::size_t left = job.untaken; left > 0;) {
    if (!job.untaken.compare_exchange_weak(left, left - 1)) continue;
    const auto before = std::exchange(t_busy_thread, thread);
    job.call(job.context, job.tasks - left, thread);
    t_busy_thread = before;
    if (--job.unfinished == 0) announce();
    left = job.untaken;
  }
}

}  // namespace weir::encoder
