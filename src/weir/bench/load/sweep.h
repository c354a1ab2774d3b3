#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "weir/bench/load/study.h"
#include "weir/bench/load/tuning.h"
#include "weir/repository/discover.h"

namespace weir::loadgen {

struct Sweep {
  std::filesystem::path program;  // `weir` itself.
  Source model;
  std::string settings;  // The text of its weir.yaml, if it has one.
  Grid grid;
  Workload workload;
  bool json = false;
  Study study;
};

// Conducts the study on a fresh server for each combination, and returns the best of those that had
// no finding. The servers' files go in `scratch`, which is removed.
Result<std::optional<Tuning>> run_sweep(const Sweep& sweep, const std::filesystem::path& scratch,
                                        const Observer& observer, results::Run& record);

}  // namespace weir::loadgen
