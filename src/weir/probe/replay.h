#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "weir/batching/execute/admit.h"

// Inputs for a model, from files.
namespace weir {

// From a file of one tensor, of a datatype that requests can carry.
Result<Tensor> read_input(const std::filesystem::path& file);

using Inputs = std::vector<NamedValue>;

// What each part of a request gave the model, without its neighbours, in any execution of the
// capture's run. With no `id`, the capture must hold just one request.
Result<std::vector<Inputs>> read_request(const std::filesystem::path& capture,
                                         const std::optional<std::string>& id,
                                         const Contract& contract);

}  // namespace weir
