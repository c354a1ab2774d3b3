#pragma once

#include <filesystem>
#include <stop_token>
#include <string>

#include "weir/base/error.h"
#include "weir/repository/hub/listing.h"

namespace weir::hub {

// The hash of what `path` holds, of the kind that `file.hash()` is.
Result<std::string> digest(const std::filesystem::path& path, const File& file,
                           const std::stop_token& stop);

}  // namespace weir::hub
