#pragma once

#include <filesystem>
#include <vector>

#include "weir/server/http/router.h"

namespace weir::http {

// For the dumps under `roots`, as viewer::Dumps takes them, and for tensors that clients send.
Routes dump_routes(std::vector<std::filesystem::path> roots);

}  // namespace weir::http
