#pragma once

#include <span>
#include <stop_token>
#include <vector>

#include "weir/backend/engine.h"
#include "weir/base/clock.h"
#include "weir/batching/execute/scatter.h"

namespace weir {

struct Timing {
  Duration gather{};
  Duration run{};
  Duration scatter{};

  void operator+=(const Timing& other) {
    gather += other.gather;
    run += other.run;
    scatter += other.scatter;
  }
};

struct Execution {
  Geometry geometry;
  Timing timing;
  std::vector<Answer> answers;  // One for each slice of the batch.
};

// Gathers, runs and scatters one batch. Serving, the check and the audit all go through here, so
// what is checked is what is served. Blocks, and reports exhausted memory as an error.
Result<Execution> execute(const Contract& contract, Worker& worker, std::span<const Slice> batch,
                          const Geometry& geometry, const std::stop_token& stop);

// The same, at the batch's own geometry.
Result<Execution> execute(const Contract& contract, Worker& worker, std::span<const Slice> batch,
                          const std::stop_token& stop);

// The answer that batching must not change: each block of `slice` run by itself, unpadded.
Result<Answer> execute_alone(const Contract& contract, Worker& worker, Slice slice,
                             const std::stop_token& stop);

}  // namespace weir
