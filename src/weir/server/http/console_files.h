#pragma once

#include <filesystem>

#include "weir/server/http/router.h"

namespace weir::http {

// The console's page at /, and its files at /console/NAME, from lib/weir/console under `home`.
Routes console_file_routes(const std::filesystem::path& home);

}  // namespace weir::http
