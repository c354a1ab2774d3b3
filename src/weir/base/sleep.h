#pragma once

#include <condition_variable>
#include <mutex>
#include <stop_token>

#include "weir/base/clock.h"

namespace weir {

// Blocks for `duration`, unless or until a stop is requested. False if one was.
inline bool sleep_unless_stopped(Duration duration, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, duration, [] { return false; });
  return !stop.stop_requested();
}

}  // namespace weir
