#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "weir/base/error.h"

namespace weir {

// The names of classes that lie beside a model's file: in labels.txt, or else in config.json.
Result<std::vector<std::string>> labels_beside(const std::filesystem::path& file);

}  // namespace weir
