#pragma once

#include <algorithm>
#include <cstdint>
#include <list>
#include <map>
#include <optional>
#include <unordered_map>
#include <utility>
#include <vector>

#include "weir/base/clock.h"
#include "weir/batching/schedule/cost_model.h"
#include "weir/batching/schedule/fill.h"
#include "weir/batching/schedule/job.h"

namespace weir {

// The samples that wait for one model, and the choice of which run next. It reads no clock and
// takes no lock: time comes in as an argument, and the caller serialises access.
class Queue {
 public:
  Queue(Policy policy, Mode mode)
      : policy_(std::move(policy)), whole_budget_(policy_.max_elements), mode_(mode) {}

  // Requests of one priority are served in the order that they came, and take turns: one that has
  // led this many batches goes behind the others.
  static constexpr int kBatchesPerTurn = 2;

  // Takes all the jobs of one request. If it throws, it has taken none.
  void push(std::list<Job>& jobs);

  // Drops whatever of a request has not been taken.
  void remove(RequestId request);
  [[nodiscard]] bool empty() const { return requests_.empty(); }

  // Removes and returns the next batch, which the first job in line always leads. Each job is cut
  // to the samples that run, and has the most that its mode now allows. Empty if nothing waits, or
  // if max_delay holds the batch back until `held_until()`. If it throws, it has removed nothing.
  std::vector<Job> take(Time now);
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
  struct Entry {
    std::list<Job> jobs;
    int batches_led = 0;
  };
  using Requests = std::multimap<Priority, Entry>;

  [[nodiscard]] Job& first_job() { return requests_.begin()->second.jobs.front(); }
  [[nodiscard]] Mode mode_of(const Job& job) const { return std::min(mode_, job.mode); }
  [[nodiscard]] bool compatible(const Job& first, const Job& other) const;
  Group companions();
  void remove_taken(const Filling& filling);
  void count_turn();
  void recover_budget(Time now);

  Policy policy_;
  std::int64_t whole_budget_;
  Time budget_changed_;
  Mode mode_;
  CostModel costs_;
  Requests requests_;
  std::unordered_map<RequestId, Requests::iterator> places_;
};

}  // namespace weir
