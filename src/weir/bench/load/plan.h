#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

#include "weir/base/clock.h"

namespace weir::loadgen {

// When queries fall due. A query is one request, except in `multi_stream`.
enum class Scenario : std::uint8_t {
  concurrency,    // Each of some clients asks again as soon as it is answered.
  single_stream,  // One such client.
  multi_stream,   // One such client, whose query is kStreams requests at once.
  server,         // At random, at a mean rate, whatever has been answered.
  offline,        // All at the start.
};

inline constexpr std::array<std::string_view, 5> kScenarioNames = {
    "concurrency", "single-stream", "multi-stream", "server", "offline"};

inline std::string_view name_of(Scenario scenario) {
  return kScenarioNames[std::to_underlying(scenario)];
}

inline constexpr int kStreams = 8;
inline constexpr std::int64_t kMaxQueries = 30'000'000;  // Each is remembered, in 16 bytes.

// One run of load.
struct Plan {
  Scenario scenario = Scenario::concurrency;
  int concurrency = 1;      // The clients of that scenario.
  double rate = 1;          // Queries a second, for `server`.
  int max_in_flight = 256;  // For `server` and `offline`. More wait, and their latency runs.
  std::uint64_t seed = 0;

  // A run is of this many queries, or else of `duration`, and on until `max_duration` while it has
  // too few queries for its percentile or, if it is to `settle`, its last windows disagree.
  std::optional<std::int64_t> queries;
  Duration duration = std::chrono::seconds(10);
  Duration max_duration = std::chrono::seconds(30);
  bool settle = true;

  std::optional<Duration> bound;                // On the scenario's percentile.
  Duration timeout = std::chrono::seconds(60);  // How long the server may answer nothing.

  // The percentile that MLPerf judges the scenario by, as a fraction.
  [[nodiscard]] double percentile() const {
    return scenario == Scenario::single_stream ? 0.9 : 0.99;
  }
  [[nodiscard]] int requests_per_query() const {
    return scenario == Scenario::multi_stream ? kStreams : 1;
  }
};

}  // namespace weir::loadgen
