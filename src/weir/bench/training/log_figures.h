#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "weir/bench/results/run.h"

namespace weir::training {

// The figures in one log, from its tagged lines:
//
//   :::WEIR NAME: VALUE [UNIT] [higher|lower]
//   :::ABK VERSION MODEL DATE TIME (FILE:LINE) NAME: VALUE
//
// It keeps 256 names, and of each at most 1,024 values, evenly spread.
class LogFigures {
 public:
  void read(std::string_view line);

  // Adds the figures, versions and loss curve that `run` doesn't have yet. A figure that ends as
  // NaN or infinite fails the run.
  void add_to(results::Run& run) const;

  // The latest values, such as "step 40, loss 0.31".
  [[nodiscard]] std::string latest() const;

 private:
  struct Track {
    std::string name;
    std::string unit;
    results::Better better = results::Better::neither;
    bool repeated = false;  // Its values measure one thing many times. Otherwise the last counts.
    double last = 0;
    std::size_t count = 0;
    std::size_t stride = 1;
    std::vector<results::Point> kept;  // Against the step.
  };

  Track* track_for(std::string_view name, std::string_view unit_and_direction);
  void record(Track& track, double value);

  std::vector<Track> tracks_;
  results::Facts versions_;
  std::optional<double> step_;
  std::optional<std::string> misread_;  // The first tagged line that held no number.
};

}  // namespace weir::training
