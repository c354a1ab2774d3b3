#pragma once

#include <weir/backend.h>

#include <string>

namespace weir::ort {

// Reports the graph in an ONNX file, with the shapes that ONNX can infer. Throws on failure.
void describe(const std::string& path, const WeirGraphSink& sink);

}  // namespace weir::ort
