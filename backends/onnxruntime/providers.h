#pragma once

#include <onnxruntime_cxx_api.h>
#include <weir/backend.h>

namespace weir::ort {

// Has a session run on the GPU that `options` ask for, or throws.
void use_gpu(Ort::SessionOptions& session, const WeirLoadOptions& options);

}  // namespace weir::ort
