#include "weir/repository/triton/config.h"

#include <google/protobuf/util/json_util.h>

#include <algorithm>
#include <chrono>
#include <ranges>
#include <utility>

#include "weir/base/text.h"
#include "weir/repository/triton/fields.h"

namespace weir::triton {
namespace {

using inference::ModelConfig;

constexpr int kMaxSteps = 256;
constexpr std::int64_t kMaxWarmupCount = 10'000;

Result<VersionPolicy> read_policy(const inference::ModelVersionPolicy& policy, const Place& place) {
  if (policy.has_all()) return VersionPolicy{.latest = VersionPolicy::kAll};
  if (policy.has_specific()) {
    const auto& named = policy.specific().versions();
    if (named.empty()) return place.invalid("names no version");
    return VersionPolicy{.specific = {named.begin(), named.end()}};
  }
  if (!policy.has_latest()) return VersionPolicy();
  if (policy.latest().num_versions() == 0) return place.invalid("needs num_versions of 1 or more");
  return VersionPolicy{.latest = policy.latest().num_versions()};
}

// A model runs on GPUs or on the CPU, with as many workers on each device as the busiest is given.
Result<Scheduling> read_instances(const ModelConfig& message, const Place& file) {
  std::int64_t workers = 0;
  std::map<int, std::int64_t> on_gpu;
  for (const auto& group : message.instance_group()) {
    if (group.passive()) continue;
    const int count = std::max(group.count(), 1);
    for (const int gpu : group.gpus()) on_gpu[gpu] += count;
    if (!group.gpus().empty()) continue;
    (group.kind() == inference::ModelInstanceGroup::KIND_GPU ? on_gpu[0] : workers) += count;
  }
  Scheduling scheduling;
  if (!on_gpu.empty()) workers = std::ranges::max(on_gpu | std::views::values);
  for (const int gpu : on_gpu | std::views::keys) {
    if (gpu < 0 || gpu >= kMaxGpus) {
      return file.at("instance_group")
          .invalid("gpus must be from 0 to {}, got {}", kMaxGpus - 1, gpu);
    }
    scheduling.gpus.push_back({Device::Type::cuda, gpu});
  }
  if (workers > kMaxThreadLimit) {
    return file.at("instance_group")
        .invalid("counts must add up to at most {}, got {}", kMaxThreadLimit, workers);
  }
  if (workers > 0) scheduling.workers = static_cast<int>(workers);
  return scheduling;
}

Result<Scheduling> read_scheduling(const ModelConfig& message, const Place& file) {
  WEIR_LET(Scheduling scheduling, read_instances(message, file));
  const auto& batching = message.dynamic_batching();
  if (const auto delay = batching.max_queue_delay_microseconds()) {
    scheduling.max_delay = from_microseconds(delay);
  }
  if (const auto priority = batching.default_priority_level()) {
    scheduling.requests.priority = priority;
  }
  const auto& queue = batching.default_queue_policy();
  if (const std::int64_t size = queue.max_queue_size()) {
    scheduling.max_queue = std::min(size, kMaxQueueLimit);
  }
  if (queue.default_timeout_microseconds() > 0 &&
      queue.timeout_action() == inference::ModelQueuePolicy::REJECT) {
    scheduling.requests.timeout = from_microseconds(queue.default_timeout_microseconds());
  }
  return scheduling;
}

Status read_steps(const ModelConfig& message, const Place& file, Config& config) {
  const bool named = message.platform() == "ensemble" || message.backend() == "ensemble";
  if (!named && !message.has_ensemble_scheduling()) return {};
  const auto& steps = message.ensemble_scheduling().step();
  const Place place = file.at("ensemble_scheduling");
  if (steps.empty() || steps.size() > kMaxSteps) {
    return place.invalid("must have 1 to {} steps, got {}", kMaxSteps, steps.size());
  }
  if (config.interface.inputs.empty() || config.interface.outputs.empty()) {
    return place.invalid("needs the ensemble's input and output to be declared");
  }
  for (int i = 0; i < steps.size(); ++i) {
    const auto& given = steps[i];
    EnsembleStep step{.model = given.model_name(),
                      .inputs = {given.input_map().begin(), given.input_map().end()},
                      .outputs = {given.output_map().begin(), given.output_map().end()},
                      .where = place.at("step", i).where()};
    if (given.model_version() > 0) step.version = given.model_version();
    config.steps.push_back(std::move(step));
  }
  return {};
}

Result<Warmup> read_warmup(const inference::ModelWarmup& message, const Place& place,
                           const Config& config) {
  Warmup warmup{.count = std::max(message.count(), 1U), .where = place.where()};
  if (warmup.count > kMaxWarmupCount) {
    return place.at("count").invalid("must be at most {}, got {}", kMaxWarmupCount, warmup.count);
  }
  if (config.max_batch > 0) warmup.batch = std::max(message.batch_size(), 1U);
  for (const auto& [name, given] : message.inputs()) {
    if (std::ranges::contains(config.interface.derived_inputs, name, &DerivedInput::name)) continue;
    Warmup::Input input{.name = name,
                        .sample = {given.dims().begin(), given.dims().end()},
                        .random = given.random_data()};
    // The entries of a map have no places of their own.
    const Place entry = place.at("inputs").at("value");
    WEIR_LET(input.dtype, read_dtype(given.data_type(), entry));
    if (given.has_input_data_file()) {
      WEIR_LET(const auto path, read_path(given.input_data_file(), entry.at("input_data_file")));
      input.file = config.file.parent_path() / "warmup" / path;
    }
    warmup.inputs.push_back(std::move(input));
  }
  return warmup;
}

}  // namespace

Duration from_microseconds(std::uint64_t count) {
  constexpr std::uint64_t kDay = 86'400'000'000;
  return std::chrono::microseconds(std::min(count, kDay));
}

Result<std::filesystem::path> read_path(const std::string& path, const Place& field) {
  std::filesystem::path given(path);
  if (given.is_relative() && !std::ranges::contains(given, "..") && !path.contains('\0')) {
    return given;
  }
  return field.invalid("must stay within the model's folder, got {}", quote(path));
}

std::optional<std::string_view> plugin_for(std::string_view backend) {
  if (backend == "onnxruntime" || backend == "onnxruntime_onnx") return "onnxruntime";
  if (backend == "pytorch" || backend == "pytorch_libtorch" || backend == "pytorch_aoti" ||
      backend == "torch_aoti") {
    return "torch";
  }
  if (backend == "openvino" || backend == "paddle") return "openvino";
  return backend == kPythonBackend ? std::optional(kPythonBackend) : std::nullopt;
}

namespace {

Result<Config> read_message(const std::shared_ptr<const ModelConfig>& message, const Place& place,
                            const std::filesystem::path& file) {
  Config config{.file = file, .max_batch = message->max_batch_size(), .message = message};
  config.empty = message->ByteSizeLong() == 0;
  WEIR_TRY(review(*message, place, config));
  config.plugin = plugin_for(message->backend())
                      .value_or(plugin_for(message->platform()).value_or("onnxruntime"));
  if (config.max_batch < 0) {
    return place.at("max_batch_size").invalid("must not be negative, got {}", config.max_batch);
  }
  WEIR_TRY(read_tensors(*message, place, config));
  WEIR_TRY(read_steps(*message, place, config));
  WEIR_LET(config.versions, read_policy(message->version_policy(), place.at("version_policy")));
  WEIR_LET(config.scheduling, read_scheduling(*message, place));
  WEIR_TRY(read_sequences(*message, place, config));
  if (const std::string& name = message->default_model_filename(); !name.empty()) {
    WEIR_LET(config.model_file, read_path(name, place.at("default_model_filename")));
  }
  for (int i = 0; i < message->model_warmup_size(); ++i) {
    WEIR_LET(Warmup warmup,
             read_warmup(message->model_warmup(i), place.at("model_warmup", i), config));
    config.warmups.push_back(std::move(warmup));
  }
  return config;
}

}  // namespace

Result<Config> read_config(const std::filesystem::path& file) {
  const auto message = std::make_shared<ModelConfig>();
  WEIR_LET(const Place place, Place::read(file, *message));
  return read_message(message, place, file);
}

Result<Config> read_completed_config(std::string_view json, const std::filesystem::path& file) {
  const auto message = std::make_shared<ModelConfig>();
  if (const auto read = google::protobuf::util::JsonStringToMessage(json, message.get());
      !read.ok()) {
    return invalid("auto_complete_config gave no valid config: {}", printable(read.message()));
  }
  return read_message(message, Place(file.string() + ", as its script completed it"), file);
}

}  // namespace weir::triton
