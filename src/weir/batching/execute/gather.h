#pragma once

#include <span>
#include <vector>

#include "weir/batching/execute/contract.h"
#include "weir/batching/execute/samples.h"

namespace weir {

// The model's inputs for one execution: the batch's samples in order, padded to the geometry's
// lengths. Filler samples repeat the last real one, since zeros may not be valid input. For a
// model that packs its tokens, the length of each row comes after them.
std::vector<Tensor> gather(const Contract& contract, std::span<const Slice> batch,
                           const Geometry& geometry, const Allocator& allocate = {});

}  // namespace weir
