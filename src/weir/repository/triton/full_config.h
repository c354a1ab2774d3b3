#pragma once

#include <string>

#include "weir/model/report.h"
#include "weir/proto/model_config.pb.h"
#include "weir/repository/triton/config.h"

namespace weir::triton {

// A model as Triton's clients expect it described: `given`, which may be null, with its gaps
// filled.
inference::ModelConfig full_config(const ModelReport& model, const Config* given);

// What a script is told of its model: `given`, which may be null, with Triton's defaults.
inference::ModelConfig script_config(const std::string& name, const Config* given);

// As Triton writes a config: with the fields' own names, those that have their default values too,
// and 64-bit integers as numbers, which protobuf's own JSON would quote.
std::string config_json(const inference::ModelConfig& config);

}  // namespace weir::triton
