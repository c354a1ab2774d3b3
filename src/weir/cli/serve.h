#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "weir/cli/command.h"
#include "weir/http/server.h"
#include "weir/model/settings.h"
#include "weir/repository/locate.h"

namespace weir::cli {

struct ServeOptions {
  std::filesystem::path home;
  std::vector<std::string> models;
  LocateOptions locate;
  http::ServerOptions http;
  Settings settings;
  std::optional<std::filesystem::path> probe_config;
};

// Blocks until SIGINT or SIGTERM.
Result<Exit> serve(const ServeOptions& options);

}  // namespace weir::cli
