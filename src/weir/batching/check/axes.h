#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "weir/backend/graph.h"
#include "weir/batching/execute/contract.h"

namespace weir {

// One factor of the size of an axis. A reshape may fold several into one, as in batch * heads.
struct AxisFactor {
  enum class Kind : std::uint8_t {
    fixed,    // `number` is its size.
    batch,    // The samples.
    length,   // `number` says which of the batch's lengths.
    unknown,  // It may depend on the lengths, as after a strided convolution.
  };

  Kind kind = Kind::unknown;
  std::int64_t number = 0;
};

struct ValueAxes {
  std::vector<std::vector<AxisFactor>> axes;  // The factors of each, the outermost first.
  bool mixed = false;                         // Its values may depend on the rest of the batch.
};

// Where the samples and their lengths lie in the values of a model, by name. It leaves out those of
// which that can't be told, and those that describe the batch as a whole, such as a shape.
std::unordered_map<std::string, ValueAxes> find_axes(const Graph& graph, const Contract& contract);

}  // namespace weir
