#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <optional>
#include <stop_token>
#include <thread>
#include <utility>

#include "weir/model/request.h"

namespace weir {

// Aborts requests when their time is up, on a thread that starts with the first. Thread-safe.
class Timeouts {
 public:
  using Key = std::pair<Time, RequestId>;  // Its deadline, and its number.

  // A request is added before it starts and armed after, since it may complete in between, and
  // once it has started nothing may fail.
  void add(Key key, Duration timeout);
  void arm(Key key, const RequestHandle& request);
  void remove(Key key);

  // Blocks until the thread has ended.
  void stop();

 private:
  struct Entry {
    Duration timeout;
    std::optional<RequestHandle> request;
  };

  void watch(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any sooner_;
  std::map<Key, Entry> entries_;
  Time wake_ = Time::max();
  std::jthread thread_;
};

}  // namespace weir
