#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "weir/base/log.h"
#include "weir/cli/command.h"
#include "weir/repository/alias.h"
#include "weir/repository/locate.h"
#include "weir/server/frontend/frontend.h"
#include "weir/tables/storage/open.h"
#include "weir/tasks/settings.h"

namespace weir::cli {

struct ServeOptions {
  std::filesystem::path home;
  std::vector<std::string> models;
  LocateOptions locate;
  Aliases aliases;
  std::optional<Duration> watch;
  FrontendOptions frontend;
  Settings settings;
  Hosting hosting{.isolation = true, .scope = memory::Keeper::Scope::process};
  storage::StorageOptions storage{.data_dir = "weir-data"};
  std::optional<std::filesystem::path> probe_config;

  Duration drain_delay{};
  Duration drain_timeout = std::chrono::seconds(30);
  log::Format log_format = log::Format::text;
  log::Level log_level = log::Level::info;
};

// Blocks until SIGINT or SIGTERM.
Result<Exit> serve(const ServeOptions& options);

}  // namespace weir::cli
