#pragma once

#include <weir/backend.h>

#include <set>
#include <string>

namespace weir::ort {

// Reports the graph in an ONNX file, with the shapes that ONNX can infer. The initializers in
// `optional` count as inputs. Throws on failure.
void describe(const std::string& path, const std::set<std::string>& optional,
              const WeirGraphSink& sink);

}  // namespace weir::ort
