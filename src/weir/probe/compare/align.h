#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "weir/probe/compare/execution.h"

namespace weir::compare {

enum class MatchedBy : std::uint8_t { name, position, module };

// Two operators that should have computed the same. It points into the executions.
struct Match {
  const Node* a;
  const Node* b;
  MatchedBy by;
  std::vector<std::pair<const Slot*, const Slot*>> slots;
};

// Two dumps of one kind, by name and then by position. The result is in A's order.
std::vector<Match> align(const Execution& a, const Execution& b);

// PyTorch's modules, as A and in their order, with the nodes of their export that finish them.
std::vector<Match> align_modules(const Execution& modules, const Execution& graph);

}  // namespace weir::compare
