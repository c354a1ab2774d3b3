#pragma once

#include <filesystem>
#include <memory>
#include <span>

#include "weir/model/servable.h"
#include "weir/repository/triton/config.h"

namespace weir {

// `model`, which was read from `file`, behind its config, which may be null. `folders` are as for
// make_view().
Result<ServableHandle> serve_model(std::shared_ptr<Model> model, const triton::Config* config,
                                   const std::filesystem::path& file,
                                   std::span<const std::filesystem::path> folders);

}  // namespace weir
