#pragma once

#include <filesystem>

#include "weir/base/error.h"
#include "weir/model/interface.h"

// The files that name a model's classes and tensors for its clients.
namespace weir::triton {

// Reads the labels of each output that names a file of them, one a line. A file with none is
// refused.
Status read_labels(Interface& interface);

// From Paddle Serving's serving_server_conf.prototxt, which is written as config.pbtxt is.
Result<PortAliases> read_aliases(const std::filesystem::path& file);

}  // namespace weir::triton
