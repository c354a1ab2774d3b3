#pragma once

#include <filesystem>
#include <memory>
#include <openvino/runtime/core.hpp>

namespace weir::openvino {

// Reads OpenVINO IR, a .pdmodel, or Paddle's older __model__, with the weights beside it.
std::shared_ptr<ov::Model> read_model(const ov::Core& core, const std::filesystem::path& file);

}  // namespace weir::openvino
