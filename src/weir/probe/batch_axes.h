#pragma once

#include <optional>
#include <string>
#include <vector>

#include "weir/batching/check/axes.h"
#include "weir/batching/execute/samples.h"

namespace weir {

// The axes of a tensor of one batch, as a dump spells them: "batch*12", "length0", "64", or "7?"
// for a size that may follow the lengths. Nothing, unless they come to the tensor's real shape.
std::optional<std::vector<std::string>> spell_axes(const ValueAxes& known, const Tensor& array,
                                                   const Geometry& geometry);

}  // namespace weir
