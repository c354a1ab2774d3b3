#pragma once

#include <openvino/core/model.hpp>
#include <string>
#include <vector>

namespace weir::openvino {

// OpenVINO answers an index out of range with zeros. This adds a last output to `graph`, with a
// flag for each operator that could meet one, and gives their names. With none, it adds nothing.
std::vector<std::string> guard_indices(ov::Model& graph);

}  // namespace weir::openvino
