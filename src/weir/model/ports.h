#pragma once

#include <filesystem>
#include <span>
#include <string_view>
#include <vector>

#include "weir/model/model.h"
#include "weir/model/view.h"
#include "weir/repository/triton/config.h"

namespace weir {

// What clients see of a model: what `config` declares, if there is one, and else what the model
// does. Reads its labels, and Paddle's aliases from the first of `folders` that has them.
Result<ModelView> make_view(const ModelFacts& facts, const triton::Config* config,
                            std::span<const std::filesystem::path> folders);

// Whether some tensor could have both shapes.
bool compatible(ShapeView a, ShapeView b);

// The port called `name`, or an error that lists the names there are. `side` is for that.
Result<const Port*> find_port(std::span<const Port> ports, std::string_view side,
                              std::string_view name);

// Checks an input's datatype and, unless it has lod offsets, its shape. The error names it.
Status check_input(const Port& port, const Value& value);

}  // namespace weir
