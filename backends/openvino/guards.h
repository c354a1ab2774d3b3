#pragma once

#include <openvino/core/model.hpp>
#include <string>
#include <vector>

namespace weir::openvino {

// OpenVINO answers an index out of range with zeros or with other memory, and computes integers in
// 32 bits or as floats. This adds a last output to `graph`, with a flag for each operator that
// could go wrong so, and gives what each flag means. With none, it adds nothing.
std::vector<std::string> add_guards(ov::Model& graph);

}  // namespace weir::openvino
