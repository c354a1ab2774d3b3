#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>

#include "weir/bench/load/figures.h"
#include "weir/bench/load/plan.h"
#include "weir/bench/load/transport.h"

namespace weir::loadgen {

inline constexpr std::int64_t kMaxFaults = 100;  // Of either kind. A run ends there.
inline constexpr Duration kProgressPeriod = std::chrono::milliseconds(200);

struct Faults {
  std::int64_t count = 0;
  std::string first;
};

// What happened in a run.
struct Trial {
  Plan plan;
  Timings timings;
  Duration elapsed{};  // Until the last reply.
  Duration window{};   // The length of those in which stability was judged.
  bool stable = false;

  Faults errors;
  Faults mismatches;
  bool fell_behind = false;  // It ended with requests that were due and unsent.
  bool hung = false;         // It ended with requests in flight, so the transport is spent.

  std::int64_t sent = 0;
  std::int64_t held = 0;  // Requests that waited for room under Plan::max_in_flight.
  Duration lateness{};    // The sum of how long after it was possible each request was sent.
  double busy = 0;  // The share of the time that the generator was working, if it was measured.

  [[nodiscard]] Figures figures() const { return summarize(timings, {}, elapsed); }
};

struct Progress {
  Duration elapsed;
  std::int64_t queries;
  std::int64_t faults;
};

struct Watchers {
  // Says how a reply is wrong, if it is.
  std::function<std::optional<std::string>(std::size_t sample, const Body& body)> check;
  // Called a few times a second. An error ends the run at once, and spends the transport.
  std::function<Status(const Progress&)> progress;
};

// Sends `messages` in order, over and over, as `plan` says, and waits for every reply.
Result<Trial> drive(Transport& transport, std::span<const Message> messages, const Plan& plan,
                    const Watchers& watchers);

}  // namespace weir::loadgen
