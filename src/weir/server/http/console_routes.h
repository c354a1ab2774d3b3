#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "weir/server/http/router.h"

namespace weir::http {

struct ConsoleOptions {
  std::filesystem::path home;            // Where Weir is installed.
  std::filesystem::path dumps;           // The probe's root.
  std::function<std::string()> results;  // The JSON of the latest benchmark runs. It may block.
};

// The console, and the routes that only it needs.
Routes console_routes(Service& service, const ConsoleOptions& options);

// The console with no model. Each of `dumps` is a dump at any level, or a tensor file.
Routes view_routes(const std::filesystem::path& home, std::vector<std::filesystem::path> dumps);

}  // namespace weir::http
