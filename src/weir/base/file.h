#pragma once

#include <cstddef>
#include <filesystem>
#include <string>

#include "weir/base/error.h"

namespace weir {

// The whole of a regular file of at most `max_bytes`.
Result<std::string> read_file(const std::filesystem::path& path, std::size_t max_bytes);

}  // namespace weir
