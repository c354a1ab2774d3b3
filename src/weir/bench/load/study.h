#pragma once

#include <chrono>
#include <cstdint>
#include <vector>

#include "weir/bench/load/session.h"
#include "weir/bench/results/run.h"

namespace weir::loadgen {

// The trials that make up one result.
struct Study {
  Plan plan;
  Duration warm_up = std::chrono::seconds(1);
  std::vector<int> concurrencies = {1};  // That scenario has a trial at each.
  bool search = false;                   // For the highest `server` rate within the plan's bound.
};

enum class Verdict : std::uint8_t {
  fine,
  slow,    // A bound was missed, or the server did not keep up.
  faulty,  // A reply was wrong or missing. No trial follows one such.
};

// Adds figures, notes and a plot to `record`. The first figure is the throughput, or the peak rate.
// Only the session's observer makes this return an error.
Result<Verdict> conduct(const Study& study, Session& session, results::Run& record);

}  // namespace weir::loadgen
