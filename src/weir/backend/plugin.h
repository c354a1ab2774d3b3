#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "weir/backend/engine.h"
#include "weir/base/error.h"

struct WeirBackend;

namespace weir {

// How much of the CPU a model may use.
struct Parallelism {
  int workers = 1;
  int threads = 1;
  bool shared_pool = false;  // Draw threads from the pool that all models share.
};

// A backend library, which stays loaded for the life of the process.
class Plugin {
 public:
  // Opens libweir_<name>.so from the first of `folders` that has it. Thread-safe.
  static Result<Plugin> open(std::string_view name, std::span<const std::filesystem::path> folders);

  // Blocks until the weights are loaded. Those of `optional_inputs` that the model has defaults for
  // become inputs too.
  [[nodiscard]] Result<std::unique_ptr<Engine>> load(
      const std::filesystem::path& model, Parallelism parallelism,
      std::span<const std::string> optional_inputs = {}) const;

 private:
  explicit Plugin(const WeirBackend* backend) : backend_(backend) {}

  const WeirBackend* backend_;
};

// The folders in WEIR_BACKEND_PATH, then lib/weir in `home`, where Weir is installed.
std::vector<std::filesystem::path> plugin_folders(const std::filesystem::path& home);

}  // namespace weir
