#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "weir/http/server.h"
#include "weir/model/settings.h"
#include "weir/repository/locate.h"

namespace weir::cli {

enum class Exit : std::uint8_t { fine = 0, finding = 1, unusable = 2 };

struct ServeOptions {
  std::vector<std::string> models;
  LocateOptions locate;
  http::ServerOptions http;
  Settings settings;
};

struct CheckOptions {
  std::string model;
  LocateOptions locate;
  bool json = false;
};

// Where this program is installed: the folder above its own.
inline std::filesystem::path home() {
  std::error_code unknown;
  return std::filesystem::read_symlink("/proc/self/exe", unknown).parent_path().parent_path();
}

// A failure is unusable arguments or input.
Result<Exit> serve(const ServeOptions& options);
Result<Exit> check(const CheckOptions& options);

}  // namespace weir::cli
