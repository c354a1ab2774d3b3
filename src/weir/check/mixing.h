#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "weir/backend/graph.h"

namespace weir {

// For each input that holds samples, the axis of interest, where it has one.
using Seeds = std::map<std::string, std::optional<std::int64_t>>;

struct Mixer {
  std::string node;
  std::string op_type;
  std::string action;  // Such as "reduces over", to be followed by the name of the axis.
  bool selects;        // It picks among the positions, so a stray one shows only when it wins.
};

// Follows an axis from the inputs through the graph, to the operators whose result at one
// position depends on the values at others. Trials can miss these: a maximum over the batch
// changes nothing until some request brings a value large enough.
std::vector<Mixer> find_mixers(const Graph& graph, const Seeds& seeds);

}  // namespace weir
