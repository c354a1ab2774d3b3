#pragma once

#include <onnx/onnx_pb.h>

#include <optional>
#include <string>
#include <vector>

// Reading ONNX files without the runtime.
namespace weir::ort {

// As it is served; see adapt(). Throws if it is not in ONNX's own format. External weights are not
// read.
onnx::ModelProto read_model(const std::string& path);

// The bytes of that model, if they are not the file's.
std::optional<std::string> adapted_model(const std::string& path);

// The positions of the nodes in an order that could run. The format asks for one, but ONNX Runtime
// also loads files that are out of order. Outer values that subgraphs use count as inputs.
std::vector<int> run_order(const onnx::GraphProto& graph);

}  // namespace weir::ort
