#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "weir/base/clock.h"
#include "weir/batching/schedule/cost_model.h"
#include "weir/batching/schedule/fill.h"
#include "weir/batching/schedule/job.h"

namespace weir {

// Smaller is sooner.
using Priority = std::uint64_t;

// The samples that wait for one model, and the choice of which run next. It reads no clock and
// takes no lock: time comes in as an argument, and the caller serialises access.
class Queue {
 public:
  Queue(Policy policy, Mode mode)
      : policy_(std::move(policy)), whole_budget_(policy_.max_elements), mode_(mode) {}

  // Within a priority, requests are served in the order of their ids.
  void push(Priority priority, const Job& job);

  // Drops whatever of a request has not been taken.
  void remove(Priority priority, RequestId request);
  [[nodiscard]] bool empty() const { return jobs_.empty(); }

  // Removes and returns the next batch. It always holds the oldest job of the best priority.
  // Empty if nothing waits, or if max_delay holds the batch back until `held_until()`.
  std::vector<TakenJob> take(Time now);
  [[nodiscard]] std::optional<Time> held_until() const;

  // Lowers the mode, for queued jobs too.
  void restrict_to(Mode mode) { mode_ = std::min(mode_, mode); }

  // Halves the element budget from that of a batch that found no memory. Memory may come free, so
  // the budget doubles again for each kRecovery that passes without another such batch.
  static constexpr Duration kRecovery = std::chrono::minutes(1);
  void lower_budget(std::int64_t failed_elements, Time now);
  [[nodiscard]] std::int64_t budget() const { return policy_.max_elements; }

  [[nodiscard]] CostModel& costs() { return costs_; }
  [[nodiscard]] const CostModel& costs() const { return costs_; }

 private:
  // The last part is the job's end, which splitting leaves as it is.
  using Rank = std::tuple<Priority, RequestId, std::int64_t>;
  using Jobs = std::map<Rank, Job>;

  [[nodiscard]] Mode mode_of(const Job& job) const { return std::min(mode_, job.mode); }
  [[nodiscard]] bool compatible(const Job& first, const Job& other) const;
  Group companions();
  void recover_budget(Time now);

  Policy policy_;
  std::int64_t whole_budget_;
  Time budget_changed_;
  Mode mode_;
  CostModel costs_;
  Jobs jobs_;
};

}  // namespace weir
