#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <vector>

#include "weir/base/clock.h"
#include "weir/base/error.h"

namespace weir {

// Keeps a model from being evicted for as long as it is held.
using Pin = std::shared_ptr<const void>;

// `object` again, which keeps `pin` for as long as it is held by way of the result.
template <typename T>
std::shared_ptr<T> holding(std::shared_ptr<T> object, Pin pin) {
  T* const pointer = object.get();
  return {std::make_shared<std::pair<std::shared_ptr<T>, Pin>>(std::move(object), std::move(pin)),
          pointer};
}

// Called exactly once, on any thread. It must not block.
using PinCompletion = std::move_only_function<void(Result<Pin>)>;

// Which models are wanted and which are in use, for a server that loads them on demand. It decides
// what to load and evict, and does neither. Thread-safe, and only choose_eviction() blocks.
class Demand {
 public:
  using Names = std::set<std::string>;

  explicit Demand(std::int64_t max_waiting) : max_waiting_(max_waiting) {}

  // A pin, if the model is loaded. Null if it must be waited for.
  [[nodiscard]] Pin pin(const std::string& name);

  // `done` is called at once if the model is loaded, has just failed to, or has a full queue.
  void wait_for(const std::string& name, PinCompletion done);

  // The model that has been waited for longest, if there is one within `timeout`.
  std::optional<std::string> next_wanted(Duration timeout, const std::stop_token& stop);

  // Each model that is loaded, with those that it sends requests to, at any depth.
  void set_loaded(const std::map<std::string, Names>& models);

  // Answers those who wait for the model. A failure stands for a few seconds.
  void settle(const std::string& name, const Status& outcome);

  // The least recently used model that is idle, with the ensembles that use it, but none of
  // `spared`. If all are busy, it has the requests of one wait, until it is idle or `deadline`.
  // Those that it gives count as unloaded.
  Names choose_eviction(const Names& spared, Time deadline, const std::stop_token& stop);

  // Fails all who wait, now and from now on.
  void close();

 private:
  struct Entry {
    bool loaded = false;
    bool draining = false;
    int pins = 0;
    Time used;
    Names uses;
    std::vector<PinCompletion> waiting;
    std::optional<Error> failure;
    Time failed;
  };
  struct Candidate {
    Names names;
    bool busy = false;
    Time used;
  };

  // These need the lock.
  Pin add_pin(Entry& entry);
  [[nodiscard]] std::optional<Candidate> best_candidate(const Names& spared) const;

  const std::int64_t max_waiting_;
  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  std::map<std::string, Entry> entries_;
  std::deque<std::string> wanted_;
  bool closed_ = false;
};

}  // namespace weir
