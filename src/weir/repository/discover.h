#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "weir/base/error.h"
#include "weir/model/view.h"

namespace weir {

// A model on disk, at its newest version. Where it has a config, that has the last word on versions
// and files: see survey().
struct Source {
  ModelId id;
  std::filesystem::path file;
  std::string backend;  // Empty if none takes `file`.
  std::optional<std::filesystem::path> settings_file;
  std::vector<std::filesystem::path> folders;  // Where its other files may be, nearest first.
  std::filesystem::path location;              // Its own folder, or its file if it has none.
  std::optional<std::filesystem::path> config_file;
  std::optional<std::string> chosen_file;  // By --model-file, over any that the config names.
};

// The model in `file`, which lies in or under `home`, the model's own folder.
Source source_of(ModelId id, const std::filesystem::path& file, const std::filesystem::path& home);

// The models at `path`, in order of name. It may be:
//   a model file, served under its stem;
//   a model's folder, served under the folder's name: its one model file, model.onnx,
//     onnx/model.onnx, failing those its safetensors, or the same inside its highest numbered
//     version folder; or a folder with a config.pbtxt, or a version that only Triton can run, which
//     loading will say;
//   a folder of such files and folders.
// With `model_file`, a folder is one model's, and that file in it, its onnx/ or its versions is
// served.
Result<std::vector<Source>> discover(const std::filesystem::path& path,
                                     const std::optional<std::string>& model_file = {});

}  // namespace weir
