#pragma once

#include <cstdint>
#include <deque>

#include "weir/base/clock.h"
#include "weir/bench/load/plan.h"

// The statistics of a run.
namespace weir::loadgen {

// A query that was answered.
struct Timing {
  Duration finished;  // Since the run began.
  Duration latency;   // Since the query was due.
};

// In order of finishing. A vector would stop the load while it grew.
using Timings = std::deque<Timing>;

// Of the queries that finished in some stretch of a run. With none, the latencies are zero.
struct Figures {
  std::int64_t queries = 0;
  double throughput = 0;  // Queries a second.
  Duration mean{};
  Duration p50{};
  Duration p90{};
  Duration p99{};
  Duration max{};
};

inline constexpr int kWindows = 3;
inline constexpr double kStableWithin = 0.1;

// Over (begin, end]. A percentile is the latency of a real query: the one of the nearest rank.
Figures summarize(const Timings& timings, Duration begin, Duration end);

// Whether the kWindows windows that end at `end` agree within kStableWithin: in throughput, unless
// the scenario sets it, and in mean latency, unless the scenario makes it grow.
bool is_stable(const Timings& timings, Scenario scenario, Duration window, Duration end);

// The fewest queries among which, 99 times in 100, at least one lies beyond the true percentile.
std::int64_t queries_needed(double percentile);

inline double to_milliseconds(Duration duration) { return 1000 * to_seconds(duration); }

}  // namespace weir::loadgen
