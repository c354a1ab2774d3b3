#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "weir/base/error.h"

// The files that name a model's classes and tensors for its clients.
namespace weir::triton {

// One label a line. A file with none is refused.
Result<std::vector<std::string>> read_labels(const std::filesystem::path& file);

struct Alias {
  std::string name;
  std::string alias;
  bool lod = false;
  std::string where;  // FILE:LINE
};

struct Aliases {
  std::vector<Alias> inputs;
  std::vector<Alias> outputs;
};

// From Paddle Serving's serving_server_conf.prototxt, which is written as config.pbtxt is.
Result<Aliases> read_aliases(const std::filesystem::path& file);

}  // namespace weir::triton
