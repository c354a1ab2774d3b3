#pragma once

#include <span>
#include <vector>

#include "weir/base/error.h"
#include "weir/batching/execute/contract.h"
#include "weir/batching/execute/samples.h"

namespace weir {

// The answer for one block: a value for each output of the model, with no padding.
struct BlockOutputs {
  std::int64_t begin;  // The block's first sample in its request.
  std::vector<Value> outputs;
};

// The answer for one slice, block by block.
using Answer = std::vector<BlockOutputs>;

// Cuts the outputs of an execution into an answer for each slice of its batch. Fails if they
// are not of the shapes that the contract leads one to expect.
Result<std::vector<Answer>> scatter(const Contract& contract, std::span<const Slice> batch,
                                    const Geometry& geometry, std::span<const Tensor> outputs);

// One output of a request, from its blocks in order. Ragged samples get ragged outputs.
Result<Value> join(const Contract& contract, const Samples& request,
                   std::span<const BlockOutputs> blocks, std::size_t output);

}  // namespace weir
