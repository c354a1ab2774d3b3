#pragma once

#include <memory>
#include <span>

#include "weir/base/wait_group.h"
#include "weir/model/servable.h"
#include "weir/repository/triton/config.h"

namespace weir {

// The ensemble that `config` describes, holding `models`, one for each of its steps. `requests`
// counts those under way. It goes on with the statistics of `before`, if that is an ensemble.
Result<ServableHandle> make_ensemble(ModelId id, const triton::Config& config,
                                     std::span<const ServableHandle> models,
                                     std::shared_ptr<WaitGroup> requests, const Servable* before);

}  // namespace weir
