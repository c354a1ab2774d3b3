#pragma once

#include "weir/model/report.h"
#include "weir/proto/model_config.pb.h"
#include "weir/repository/triton/config.h"

namespace weir::triton {

// A model as Triton's clients expect it described: `given`, which may be null, with its gaps
// filled.
inference::ModelConfig full_config(const ModelReport& model, const Config* given);

}  // namespace weir::triton
