#pragma once

#include <memory>

#include "weir/model/model.h"
#include "weir/model/view.h"
#include "weir/repository/triton/config.h"

namespace weir {

// The config that clients are shown: `given`, which may be null, with its gaps filled.
std::shared_ptr<const inference::ModelConfig> full_config(const ModelView& view,
                                                          const ModelFacts& facts,
                                                          const triton::Config* given);

}  // namespace weir
