#pragma once

#include <span>
#include <stop_token>

#include "weir/model/servable.h"
#include "weir/tasks/settings.h"

namespace weir {

// Sends warm-up requests, one at a time. Blocks, and fails if one of them does.
Status warm_up(Servable& servable, std::span<const Warmup> warmups, const std::stop_token& stop);

}  // namespace weir
