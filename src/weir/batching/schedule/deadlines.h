#pragma once

#include <optional>
#include <set>
#include <utility>

#include "weir/base/clock.h"
#include "weir/batching/schedule/job.h"

namespace weir {

// When each request that has a timeout runs out.
class Deadlines {
 public:
  void add(Time deadline, RequestId request) { entries_.emplace(deadline, request); }
  void remove(Time deadline, RequestId request) { entries_.erase({deadline, request}); }

  [[nodiscard]] std::optional<Time> next() const {
    return entries_.empty() ? std::nullopt : std::optional(entries_.begin()->first);
  }

  // A request whose time is up, if there is one. It stays until it is removed.
  [[nodiscard]] std::optional<RequestId> overdue(Time now) const {
    if (entries_.empty() || now < entries_.begin()->first) return std::nullopt;
    return entries_.begin()->second;
  }

 private:
  std::set<std::pair<Time, RequestId>> entries_;
};

}  // namespace weir
