#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "weir/bench/results/run.h"

namespace weir::results {

enum class Verdict : std::uint8_t { same, better, worse, missing, unjudged };

struct Change {
  Figure before;
  std::optional<Figure> after;  // Absent if the later run has no figure of this name and unit.
  double margin = 0;            // The largest difference that counts as none, in the figure's unit.
  Verdict verdict = Verdict::same;
};

struct Comparison {
  std::vector<Change> changes;       // One for each figure of the earlier run.
  std::vector<std::string> caveats;  // Settings, machine facts and versions that differ.
  bool regressed = false;  // A figure got worse or went missing, or the later run did not pass.
};

// A figure has changed if it moved by more than twice the two runs' combined noise or a factor of
// two, and by more than the share `tolerance` of its earlier value.
Comparison compare(const Run& before, const Run& after, double tolerance);

}  // namespace weir::results
