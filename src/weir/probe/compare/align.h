#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "weir/probe/compare/flow.h"

namespace weir::compare {

enum class MatchedBy : std::uint8_t { name, structure, position, module };

// Two operators that should have computed the same. It points into the executions.
struct Match {
  const Node* a;
  const Node* b;
  MatchedBy by;
  // A slot may be that of a neighbour, such as the operator that dequantizes the result.
  std::vector<std::pair<const Slot*, const Slot*>> slots;
  // If either is quantized: all the operators, on both sides, that do the work of these two.
  std::vector<const Node*> quantized;
};

// Two dumps of one kind. The result is in A's order.
std::vector<Match> align(const Flow& a, const Flow& b);

// PyTorch's modules, as A and in their order, with the nodes of their export that finish them.
std::vector<Match> align_modules(const Execution& modules, const Execution& graph);

// The ways of align(). The first is for dumps that name their values, and takes one view of each.
using Operators = std::vector<const Node*>;
std::vector<Match> align_values(const Flow& a, const Operators& in_a, const Flow& b,
                                const Operators& in_b);
std::vector<Match> align_operators(const Operators& a, const Operators& b);

// Pairs the slots of two operators by their indices.
Match match_slots(const Node& a, const Node& b, MatchedBy by);

}  // namespace weir::compare
