#include "weir/repository/triton/full_config.h"

#include <algorithm>
#include <chrono>
#include <ranges>

#include "weir/repository/triton/data_type.h"

namespace weir::triton {
namespace {

template <typename Tensors>
void fill_tensors(const ModelView& view, std::span<const Port> ports, Tensors& tensors) {
  if (!tensors.empty()) return;
  for (const Port& port : ports) {
    auto& tensor = *tensors.Add();
    tensor.set_name(port.name);
    tensor.set_data_type(to_data_type(port.dtype));
    for (const std::int64_t size : port.shape | std::views::drop(view.batched ? 1 : 0)) {
      tensor.add_dims(size);
    }
  }
}

void fill_execution(const ModelView& view, const ModelFacts& facts,
                    inference::ModelConfig& config) {
  // Triton's platforms start with the backend's name, as in onnxruntime_onnx.
  config.set_backend(view.platform.substr(0, view.platform.find('_')));
  if (config.instance_group().empty()) {
    auto& group = *config.add_instance_group();
    group.set_name(view.name);
    group.set_kind(inference::ModelInstanceGroup::KIND_CPU);
    const Devices& devices = facts.parallelism.devices;
    group.set_count(facts.parallelism.workers / static_cast<int>(devices.size()));
    for (const Device device : devices) {
      if (device.type == Device::Type::cpu) continue;
      group.set_kind(inference::ModelInstanceGroup::KIND_GPU);
      group.add_gpus(device.index);
    }
  }
  if (!view.batched) return;
  if (config.max_batch_size() == 0) {
    config.set_max_batch_size(static_cast<std::int32_t>(facts.policy.max_samples));
  }
  if (config.has_sequence_batching()) return;
  config.mutable_dynamic_batching()->set_max_queue_delay_microseconds(
      std::chrono::duration_cast<std::chrono::microseconds>(facts.policy.max_delay).count());
}

void fill_version_policy(inference::ModelConfig& config) {
  if (config.version_policy().policy_choice_case() ==
      inference::ModelVersionPolicy::POLICY_CHOICE_NOT_SET) {
    config.mutable_version_policy()->mutable_latest()->set_num_versions(1);
  }
}

}  // namespace

inference::ModelConfig script_config(const std::string& name, const Config* given) {
  inference::ModelConfig config = given != nullptr ? *given->message : inference::ModelConfig();
  config.set_name(name);
  config.set_backend(kPythonBackend);
  if (config.default_model_filename().empty()) config.set_default_model_filename("model.py");
  fill_version_policy(config);
  if (config.instance_group().empty()) config.add_instance_group()->set_name(name);
  for (int i = 0; auto& group : *config.mutable_instance_group()) {
    using Group = inference::ModelInstanceGroup;
    if (group.name().empty()) group.set_name(std::format("{}_{}", name, i++));
    if (group.kind() == Group::KIND_AUTO) {
      group.set_kind(group.gpus().empty() ? Group::KIND_CPU : Group::KIND_GPU);
    }
    group.set_count(std::max(group.count(), 1));
  }
  return config;
}

inference::ModelConfig full_config(const ModelReport& model, const Config* given) {
  const ModelView& view = *model.view;
  inference::ModelConfig config = given != nullptr ? *given->message : inference::ModelConfig();
  config.set_name(view.name);
  if (!model.script) config.set_platform(view.platform);
  fill_version_policy(config);
  fill_tensors(view, view.inputs, *config.mutable_input());
  fill_tensors(view, view.outputs, *config.mutable_output());
  if (model.batching) fill_execution(view, model.batching->facts, config);
  // Triton's clients and tools look here to learn that they must send sequences.
  if (model.sequences && !config.has_sequence_batching()) {
    config.clear_dynamic_batching();
    config.mutable_sequence_batching()->mutable_oldest()->set_max_candidate_sequences(
        static_cast<std::int32_t>(model.sequences->limit));
  }
  return config;
}

}  // namespace weir::triton
