#pragma once

#include <optional>

#include "weir/model/settings.h"
#include "weir/repository/triton/config.h"
#include "weir/tensor/lod.h"

namespace weir::triton {

// `defaults`, overridden by a config. It says how tensors are laid out, and leaves it to the check
// to find whether batching them is safe.
Settings to_settings(const Config& config, Settings defaults);

// How a batch input spells offsets, if it does.
std::optional<LodForm> lod_form(BatchInput::Kind kind);

}  // namespace weir::triton
