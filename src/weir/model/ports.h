#pragma once

#include <span>
#include <string_view>

#include "weir/batching/execute/contract.h"
#include "weir/model/interface.h"
#include "weir/model/request.h"
#include "weir/model/view.h"

namespace weir {

// What clients see: what `interface` declares, and where it is silent the model's own tensors.
ModelView make_view(ModelId id, std::string_view platform, const Interface& interface,
                    std::span<const InputLayout> inputs = {},
                    std::span<const OutputLayout> outputs = {});

// Whether some tensor could have both shapes.
bool compatible(ShapeView a, ShapeView b);

// `tensor`, which fits `from`, in the shape `to`. Their variable axes pair off in order.
Tensor reshape_by(const Tensor& tensor, ShapeView from, Shape to);

// The port called `name`, or an error that lists the names there are. `side` is for that.
Result<const Port*> find_port(std::span<const Port> ports, std::string_view side,
                              std::string_view name);

// Checks an input's datatype and, unless it has lod offsets, its shape. The error names it.
Status check_input(const Port& port, const Value& value);

// Checks each of a request's inputs, and that it has those that it needs, and outputs that there
// are.
Status check_request(const ModelView& view, const Request& request);

}  // namespace weir
