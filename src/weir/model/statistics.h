#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>

#include "weir/base/clock.h"
#include "weir/batching/execute/execute.h"

namespace weir {

struct TimeTotal {
  std::uint64_t count = 0;
  Duration total{};

  void add(Duration elapsed) {
    ++count;
    total += elapsed;
  }
};

struct ComputeTimes {
  TimeTotal gather;
  TimeTotal run;
  TimeTotal scatter;

  void add(const Timing& timing);
};

// How many times were at most each bound, and not the one before.
struct Latencies {
  static constexpr auto kBoundSeconds =
      std::to_array<double>({1e-4, 2.5e-4, 5e-4, 1e-3, 2.5e-3, 5e-3, 0.01, 0.025, 0.05, 0.1, 0.25,
                             0.5, 1, 2.5, 5, 10, 30});

  std::array<std::uint64_t, kBoundSeconds.size() + 1> counts{};

  void add(Duration elapsed);
};

// How the requests to one servable ended.
struct RequestStatistics {
  TimeTotal succeeded;
  TimeTotal failed;
  Latencies latency;  // Of those that succeeded.
  std::int64_t samples = 0;
  std::optional<std::chrono::system_clock::time_point> last_request;
};

// Thread-safe.
class RequestCounter {
 public:
  void count_success(Duration elapsed, std::int64_t samples);
  void count_failure(Duration elapsed);
  void forget();
  [[nodiscard]] RequestStatistics read() const;

 private:
  mutable std::mutex mutex_;
  RequestStatistics statistics_;
};

// What a model has run. Checks and audits are not counted.
struct BatchStatistics {
  // By request.
  TimeTotal queued;
  ComputeTimes compute;

  // By execution, keyed by its real samples.
  std::map<std::int64_t, ComputeTimes> batches;
  std::uint64_t executions = 0;
  std::uint64_t padded_executions = 0;
  std::int64_t elements = 0;
  std::int64_t padding_elements = 0;  // Of those: padding, and filler samples.
  Geometry largest_batch;

  void add_execution(const Execution& execution);
};

}  // namespace weir
