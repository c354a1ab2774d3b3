#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>

#include "weir/base/clock.h"
#include "weir/batch/execute.h"

namespace weir {

struct Tally {
  std::uint64_t count = 0;
  Duration total{};

  void add(Duration elapsed) {
    ++count;
    total += elapsed;
  }
};

struct ComputeTally {
  Tally gather;
  Tally run;
  Tally scatter;

  void add(const Timing& timing);
};

// What a model has served. Checks and audits are not counted.
struct Statistics {
  // By request.
  Tally succeeded;
  Tally failed;
  Tally queued;
  ComputeTally compute;
  std::int64_t samples = 0;
  std::optional<std::chrono::system_clock::time_point> last_request;

  // By execution, keyed by its real samples.
  std::map<std::int64_t, ComputeTally> batches;
  std::uint64_t executions = 0;
  std::uint64_t padded_executions = 0;
  Geometry largest_batch;

  void add_execution(const Execution& execution);
};

}  // namespace weir
