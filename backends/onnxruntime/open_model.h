#pragma once

#include <onnxruntime_cxx_api.h>

#include <filesystem>
#include <string>

#include "model_file.h"

namespace weir::ort {

// A session of the model at `path`, as read_model() gives it.
inline Ort::Session open_model(const Ort::Env& environment, const std::string& path,
                               Ort::SessionOptions options) {
  const auto adapted = adapted_model(path);
  if (!adapted) return {environment, path.c_str(), options};
  options.AddConfigEntry("session.model_external_initializers_file_folder_path",
                         std::filesystem::absolute(path).parent_path().c_str());
  return {environment, adapted->data(), adapted->size(), options};
}

}  // namespace weir::ort
