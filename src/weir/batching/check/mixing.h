#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "weir/backend/graph.h"
#include "weir/batching/check/hints.h"
#include "weir/batching/execute/contract.h"

// What a graph shows of batching. It fails closed: whatever it can't follow counts as mixing.
// Trials can't do this job, since a maximum over the batch changes nothing until some request
// brings a value large enough.
namespace weir {

struct Mixer {
  std::string what;  // Such as "ReduceMax node 'top' reduces over the batch axis".
  std::optional<std::string> node;
};

struct GraphFinding {
  std::optional<Mixer> mixer;
  // Some operator was passed only because a declared padding feeds it.
  bool on_trust = false;
  // Set if a mask hides padding by its score: how far from 0 the mildest puts it.
  std::optional<double> mask_depth;
  // By length: the rows of the model's table of positions. The finding holds up to these.
  std::map<std::size_t, std::int64_t> positions;
};

namespace trace {
struct Pass;
}

// The inputs of a pass that follows the batch axis.
trace::Pass batch_pass(const Graph& graph, const Contract& contract);

// Does each sample's part of each output, as `contract` cuts them, depend on that sample alone?
GraphFinding follow_batch(const Graph& graph, const Contract& contract);

// And is it the same however far the inputs are padded along `length`?
GraphFinding follow_padding(const Graph& graph, const Contract& contract, const Hints& hints,
                            std::size_t length);

}  // namespace weir
