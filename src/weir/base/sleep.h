#pragma once

#include <stop_token>

#include "weir/base/clock.h"

namespace weir {

// Blocks for `duration`, unless or until a stop is requested. False if one was.
bool sleep_unless_stopped(Duration duration, const std::stop_token& stop);

}  // namespace weir
