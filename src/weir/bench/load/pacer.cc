#include "weir/bench/load/pacer.h"

#include <algorithm>

namespace weir::loadgen {

Pacer::Pacer(const Plan& plan, Time start)
    : plan_(plan),
      room_(plan.max_in_flight),
      unsent_(plan.queries.value_or(kMaxQueries) * plan.requests_per_query()),
      random_(plan.seed),
      room_since_(start) {
  if (!follows_replies()) {
    schedule_after(start);
    return;
  }
  room_ = plan.scenario == Scenario::concurrency ? plan.concurrency : plan.requests_per_query();
  due_.assign(static_cast<std::size_t>(room_), start);
}

std::optional<Time> Pacer::next_due() const {
  return in_flight_ < room_ ? first_unsent() : std::nullopt;
}

std::optional<Pacer::Turn> Pacer::take(Time now) {
  const auto due = next_due();
  if (!due || *due > now) return std::nullopt;
  due_.pop_front();
  --unsent_;
  ++in_flight_;
  if (!follows_replies()) schedule_after(*due);
  return Turn{*due, std::max(*due, room_since_)};
}

bool Pacer::complete(Time now) {
  if (in_flight_-- == room_) room_since_ = now;
  const int size = plan_.requests_per_query();
  if (++completed_ % size != 0) return false;
  if (follows_replies()) {
    for (int i = 0; i < size; ++i) due_.push_back(now);
  }
  return true;
}

bool Pacer::abandon(Time now) {
  close(now);
  const bool behind = !follows_replies() && first_unsent();
  unsent_ = 0;
  return behind;
}

bool Pacer::follows_replies() const {
  return plan_.scenario != Scenario::server && plan_.scenario != Scenario::offline;
}

std::optional<Time> Pacer::first_unsent() const {
  if (unsent_ == 0 || due_.empty() || due_.front() > closed_at_) return std::nullopt;
  return due_.front();
}

void Pacer::schedule_after(Time previous) {
  if (plan_.scenario == Scenario::server) {
    previous += from_seconds(std::exponential_distribution(plan_.rate)(random_));
  }
  due_.push_back(previous);
}

}  // namespace weir::loadgen
