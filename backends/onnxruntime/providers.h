#pragma once

#include <onnxruntime_cxx_api.h>
#include <weir/backend.h>

namespace weir::ort {

// Comes before any other use of ONNX Runtime. Takes the library that WEIR_ONNXRUNTIME_LIBRARY
// names, which is how a GPU build is used, or else the one that Weir ships.
void choose_library();

// Has a session run on the GPU that `options` ask for, or throws.
void use_gpu(Ort::SessionOptions& session, const WeirLoadOptions& options);

}  // namespace weir::ort
