#pragma once

#include <onnxruntime_cxx_api.h>
#include <weir/backend.h>

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "tap_operator.h"

namespace weir::ort {

// A weight that a twin takes as an input of each run.
struct FedWeight {
  std::unique_ptr<std::string> bytes;
  ONNXTensorElementDataType type;
  std::vector<std::int64_t> shape;
};

// What the session of a twin runs on, and must not outlive.
struct TwinParts {
  std::map<std::string, FedWeight> weights;
  std::unique_ptr<TapOperator> taps;
};

// A session of the model at `path` with a tap on every node. It writes nothing to disk, and holds
// one copy of the weights that are inside the file; those outside it are mapped.
Ort::Session load_twin(const Ort::Env& environment, const std::string& path,
                       const std::set<std::string>& optional, const WeirTap& tap, TwinParts& parts);

}  // namespace weir::ort
