#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "weir/backend/device.h"
#include "weir/base/clock.h"
#include "weir/base/error.h"
#include "weir/repository/triton/version_policy.h"
#include "weir/tensor/dtype.h"
#include "weir/tensor/shape.h"

namespace inference {
class ModelConfig;
}  // namespace inference

// What a config.pbtxt says, once it is known to hold together. Each `where` is FILE:LINE, every
// shape has its batch axis, and every path lies within the model's folder.
namespace weir::triton {

struct Declared {
  std::string name;
  DType dtype = DType::fp32;
  Shape shape;                   // As clients see it.
  std::optional<Shape> reshape;  // As the model does, if that differs.
  bool ragged = false;           // The model takes it flat.
  bool optional = false;
  std::optional<std::filesystem::path> labels;
  std::optional<std::string> shaped_like;  // The input whose shape this flat output is given.
  std::string where;

  [[nodiscard]] Shape model_shape() const { return ragged ? Shape{-1} : reshape.value_or(shape); }
};

// An input that the server works out from the shape of another.
struct BatchInput {
  // In the order of Triton's own.
  enum class Kind : std::uint8_t { counts, ends, offsets, longest, shapes, flat_shapes };

  Kind kind = Kind::counts;
  std::string name;
  DType dtype = DType::int32;
  std::string source;
  std::string where;
};

struct Step {
  std::string model;
  std::optional<std::int64_t> version;
  // From the names of the step's model to those of the ensemble.
  std::map<std::string, std::string> inputs;
  std::map<std::string, std::string> outputs;
  std::string where;
};

struct Warmup {
  struct Input {
    std::string name;
    DType dtype = DType::fp32;
    Shape sample;  // Without the batch axis.
    bool random = false;
    std::optional<std::filesystem::path> file;
  };

  std::optional<std::int64_t> batch;  // Unset if the model has no batch axis.
  std::int64_t count = 1;
  std::vector<Input> inputs;
  std::string where;
};

struct Scheduling {
  std::optional<int> workers;  // On each device.
  Devices gpus;
  std::optional<Duration> max_delay;
  std::optional<std::int64_t> max_queue;
  std::optional<std::uint64_t> priority;  // Of a request that names none.
  std::optional<Duration> timeout;        // The longest that a request may take.
};

struct Config {
  std::filesystem::path file;
  std::int64_t max_batch = 0;
  std::vector<Declared> inputs;   // Empty if they are left to the model.
  std::vector<Declared> outputs;  // Likewise.
  std::vector<BatchInput> batch_inputs;
  std::vector<Step> steps;  // Empty unless it is an ensemble.
  std::vector<Warmup> warmups;
  Scheduling scheduling;
  VersionPolicy versions;
  std::optional<std::filesystem::path> model_file;  // Within each version's folder.
  std::string plugin;                               // For a file whose name does not tell.
  std::vector<std::string> notes;                   // On the hints that Weir does not follow.
  std::shared_ptr<const inference::ModelConfig> message;
  bool empty = false;  // It sets no field.

  [[nodiscard]] bool ensemble() const { return !steps.empty(); }
};

inline constexpr std::string_view kWhatIsServed =
    "Weir serves ONNX, PyTorch, OpenVINO and Paddle models, and ensembles of them";

// The plugin that runs the models of one of Triton's backends or platforms.
std::optional<std::string_view> plugin_for(std::string_view backend);

// Errors name the file, the line and the field. What would change answers, and Weir lacks, fails
// with Code::unsupported.
Result<Config> read_config(const std::filesystem::path& file);

}  // namespace weir::triton
