#pragma once

#include <memory>
#include <span>

#include "weir/model/servable.h"
#include "weir/tasks/settings.h"

namespace weir {

// The ensemble that `settings` describe, holding `models`, one for each of its steps. It goes on
// with the statistics of `before`, if that is given.
Result<std::unique_ptr<Servable>> make_ensemble(ModelId id, const Settings& settings,
                                                std::span<const ServableHandle> models,
                                                const Servable* before);

}  // namespace weir
