#pragma once

#include "weir/repository/triton/config.h"
#include "weir/tasks/settings.h"

namespace weir::triton {

// `defaults`, overridden by a config. It says how tensors are laid out, and leaves it to the check
// to find whether batching them is safe. Reads the files of labels.
Result<Settings> to_settings(const Config& config, Settings defaults);

}  // namespace weir::triton
