#pragma once

#include <filesystem>

#include "weir/base/error.h"
#include "weir/model/interface.h"

// The files that name a model's classes and tensors for its clients.
namespace weir::triton {

// One label a line. A file with none is refused.
Result<std::vector<std::string>> read_labels(const std::filesystem::path& file);

// From Paddle Serving's serving_server_conf.prototxt, which is written as config.pbtxt is.
Result<PortAliases> read_aliases(const std::filesystem::path& file);

}  // namespace weir::triton
