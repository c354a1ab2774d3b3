#include "weir/model/timeouts.h"

#include <algorithm>
#include <functional>

#include "weir/base/cpu.h"

namespace weir {

void Timeouts::add(Key key, Duration timeout) {
  const std::scoped_lock lock(mutex_);
  if (!thread_.joinable()) thread_ = std::jthread(std::bind_front(&Timeouts::watch, this));
  entries_.emplace(key, Entry{timeout});
}

void Timeouts::arm(Key key, const RequestHandle& request) {
  const std::scoped_lock lock(mutex_);
  const auto entry = entries_.find(key);
  if (entry == entries_.end()) return;
  entry->second.request = request;
  if (key.first >= wake_) return;
  wake_ = key.first;
  sooner_.notify_one();
}

void Timeouts::remove(Key key) {
  const std::scoped_lock lock(mutex_);
  entries_.erase(key);
}

void Timeouts::stop() {
  std::unique_lock lock(mutex_);
  const std::jthread joined_on_return = std::move(thread_);
  lock.unlock();
}

void Timeouts::watch(const std::stop_token& stop) {
  name_this_thread("weir-deadlines");
  const auto armed = [](const auto& entry) { return entry.second.request.has_value(); };
  std::unique_lock lock(mutex_);
  while (!stop.stop_requested()) {
    const auto next = std::ranges::find_if(entries_, armed);
    const Time now = Clock::now();
    const Time until = wake_ =
        next == entries_.end() ? now + std::chrono::hours(1) : next->first.first;
    if (until > now) {
      sooner_.wait_until(lock, stop, until, [&] { return wake_ < until; });
      continue;
    }
    const Entry due = std::move(entries_.extract(next).mapped());
    lock.unlock();
    const auto expired = [&] {
      const std::chrono::duration<double, std::milli> allowed = due.timeout;
      return fail(Code::timed_out, "the request's timeout of {:g} ms expired", allowed.count())
          .error();
    };
    if (due.request) due.request->abort(catch_bad_alloc(expired));
    lock.lock();
  }
}

}  // namespace weir
