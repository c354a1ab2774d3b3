#pragma once

#include <filesystem>
#include <vector>

#include "weir/http/server.h"
#include "weir/model/settings.h"

namespace weir::cli {

enum class Exit : std::uint8_t { fine = 0, finding = 1, unusable = 2 };

struct ServeOptions {
  std::vector<std::filesystem::path> models;
  http::ServerOptions http;
  Settings settings;
};

struct CheckOptions {
  std::filesystem::path model;
  bool json = false;
};

// A failure is unusable arguments or input.
Result<Exit> serve(const ServeOptions& options);
Result<Exit> check(const CheckOptions& options);

}  // namespace weir::cli
