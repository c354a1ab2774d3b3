#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "weir/base/error.h"
#include "weir/model/model.h"

namespace weir {

// A model on disk.
struct Source {
  ModelId id;
  std::filesystem::path file;
  std::string backend;
  std::optional<std::filesystem::path> settings_file;
};

// The models at `path`, in order of name. It may be:
//   a model file, served under its stem;
//   a model's folder, served under the folder's name: its one model file, model.onnx,
//     onnx/model.onnx, or the same inside its highest numbered version folder;
//   a folder of such files and folders.
Result<std::vector<Source>> discover(const std::filesystem::path& path);

}  // namespace weir
