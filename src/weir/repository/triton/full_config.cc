#include "weir/repository/triton/full_config.h"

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
  config.mutable_dynamic_batching()->set_max_queue_delay_microseconds(
      std::chrono::duration_cast<std::chrono::microseconds>(facts.policy.max_delay).count());
}

}  // namespace

inference::ModelConfig full_config(const ModelReport& model, const Config* given) {
  const ModelView& view = *model.view;
  inference::ModelConfig config = given != nullptr ? *given->message : inference::ModelConfig();
  config.set_name(view.name);
  config.set_platform(view.platform);
  if (config.version_policy().policy_choice_case() ==
      inference::ModelVersionPolicy::POLICY_CHOICE_NOT_SET) {
    config.mutable_version_policy()->mutable_latest()->set_num_versions(1);
  }
  fill_tensors(view, view.inputs, *config.mutable_input());
  fill_tensors(view, view.outputs, *config.mutable_output());
  if (model.batching) fill_execution(view, model.batching->facts, config);
  return config;
}

}  // namespace weir::triton
