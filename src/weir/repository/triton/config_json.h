#pragma once

#include <string>

#include "weir/repository/triton/config.h"

namespace weir::triton {

// As Triton writes a config: with the fields' own names, those that have their default values too,
// and 64-bit integers as numbers, which protobuf's own JSON would quote.
std::string config_json(const inference::ModelConfig& config);

}  // namespace weir::triton
