#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <random>

#include "weir/bench/load/plan.h"

namespace weir::loadgen {

// Says when each request of a plan is due. It reads no clock and sends nothing.
class Pacer {
 public:
  struct Turn {
    Time due;
    Time possible;  // Later than `due` if the request had to wait for room.
  };

  Pacer(const Plan& plan, Time start);

  // When the next request is due, unless it must first wait for a reply. It may be in the past.
  [[nodiscard]] std::optional<Time> next_due() const;

  // The request to send now, if there is one. It is in flight until complete() is called for it.
  std::optional<Turn> take(Time now);

  // Returns whether this reply was the last of its query.
  bool complete(Time now);

  // Lets nothing fall due after `at`. What is due by then is still to be sent.
  void close(Time at) { closed_at_ = std::min(closed_at_, at); }

  // Sends nothing more. Returns whether that leaves a scheduled request unsent.
  bool abandon(Time now);

  [[nodiscard]] int in_flight() const { return in_flight_; }
  [[nodiscard]] bool finished() const { return in_flight_ == 0 && !first_unsent(); }

 private:
  [[nodiscard]] bool follows_replies() const;
  [[nodiscard]] std::optional<Time> first_unsent() const;
  void schedule_after(Time previous);

  Plan plan_;
  int room_;
  std::int64_t unsent_;
  std::deque<Time> due_;
  std::mt19937_64 random_;
  int in_flight_ = 0;
  std::int64_t completed_ = 0;
  Time room_since_;
  Time closed_at_ = Time::max();
};

}  // namespace weir::loadgen
