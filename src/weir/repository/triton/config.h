#pragma once

#include <cstdint>
#include <filesystem>
#include <limits>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "weir/backend/device.h"
#include "weir/base/clock.h"
#include "weir/base/error.h"
#include "weir/tasks/settings.h"

namespace inference {
class ModelConfig;
}  // namespace inference

// What a config.pbtxt says, once it is known to hold together. Every path lies within the model's
// folder.
namespace weir::triton {

using Versions = std::set<std::int64_t>;

struct VersionPolicy {
  static constexpr std::size_t kAll = std::numeric_limits<std::size_t>::max();

  std::size_t latest = 1;
  Versions specific;  // If it has any, `latest` does not count.
};

// Which of the versions `present` to serve. Fails if all that the policy names are absent.
Result<Versions> choose_versions(const VersionPolicy& policy, Versions present);

struct Scheduling {
  std::optional<int> workers;  // On each device.
  Devices gpus;
  std::optional<Duration> max_delay;
  std::optional<std::int64_t> max_queue;
  RequestDefaults requests;
};

struct Config {
  std::filesystem::path file;
  std::int64_t max_batch = 0;
  Interface interface;
  std::vector<EnsembleStep> steps;  // Empty unless it is an ensemble.
  std::vector<Warmup> warmups;
  Scheduling scheduling;
  SequenceSettings sequences;
  VersionPolicy versions;
  std::optional<std::filesystem::path> model_file;  // Within each version's folder.
  std::string plugin;                               // For a file whose name does not tell.
  std::vector<std::string> notes;                   // On the hints that Weir does not follow.
  std::shared_ptr<const inference::ModelConfig> message;
  bool empty = false;  // It sets no field.

  [[nodiscard]] bool ensemble() const { return !steps.empty(); }
};

inline constexpr std::string_view kWhatIsServed =
    "Weir serves ONNX, PyTorch, OpenVINO, Paddle and Python models, and ensembles of them";

// It is no plugin, but stands where one would.
inline constexpr std::string_view kPythonBackend = "python";

// The plugin that runs the models of one of Triton's backends or platforms.
std::optional<std::string_view> plugin_for(std::string_view backend);

// Errors name the file, the line and the field. What would change answers, and Weir lacks, fails
// with Code::unsupported.
Result<Config> read_config(const std::filesystem::path& file);

// The same for a config that a script has completed, as JSON. Errors name `file`.
Result<Config> read_completed_config(std::string_view json, const std::filesystem::path& file);

// `defaults`, overridden by a config. It says how tensors are laid out, and leaves it to the check
// to find whether batching them is safe. Reads the files of labels.
Result<Settings> to_settings(const Config& config, Settings defaults);

}  // namespace weir::triton
