#include "twin.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <format>
#include <system_error>

#include "allocator.h"
#include "model_file.h"
#include "open_model.h"

namespace weir::ort {
namespace {

namespace fs = std::filesystem;

// Smaller ones stay in the graph, where shape inference can read them.
constexpr std::size_t kLargeWeightBytes = 1024;

Ort::SessionOptions lean_options(GraphOptimizationLevel level) {
  Ort::SessionOptions options;
  options.SetLogSeverityLevel(ORT_LOGGING_LEVEL_FATAL).SetIntraOpNumThreads(1).DisableMemPattern();
  options.SetGraphOptimizationLevel(level);
  use_host_memory(options);
  // A packed weight would be a second copy, since the taps keep the first.
  options.AddConfigEntry("session.disable_prepacking", "1");
  return options;
}

// The graph of fused kernels that a served session makes of the model. It shows that only by
// saving it, so it is given a file in memory.
onnx::ModelProto read_kernels(const Ort::Env& environment, const std::string& path) {
  const int descriptor = memfd_create("weir-kernels", MFD_CLOEXEC);
  if (descriptor < 0) throw std::system_error(errno, std::generic_category(), "memfd_create");
  const std::unique_ptr<const int, void (*)(const int*)> closer(
      &descriptor, [](const int* open) { close(*open); });
  const std::string file = std::format("/proc/self/fd/{}", descriptor);
  Ort::SessionOptions options = lean_options(ORT_ENABLE_ALL);
  options.SetOptimizedModelFilePath(file.c_str());
  const Ort::Session saves_as_it_loads = open_model(environment, path, std::move(options));
  return read_model(file);
}

// A graph that is loaded from memory has no folder. The served model has been through the runtime's
// checks of where its weights may lie, so these can be given from the root.
void root_external_weights(onnx::GraphProto& graph, const fs::path& folder) {
  const auto root = [&](onnx::TensorProto& tensor) {
    for (auto& entry : *tensor.mutable_external_data()) {
      if (entry.key() != "location") continue;
      entry.set_value(fs::canonical(folder / entry.value()).relative_path().string());
    }
  };
  for (onnx::TensorProto& weight : *graph.mutable_initializer()) root(weight);
  for (onnx::NodeProto& node : *graph.mutable_node()) {
    for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
      if (attribute.has_t()) root(*attribute.mutable_t());
      if (attribute.has_g()) root_external_weights(*attribute.mutable_g(), folder);
    }
  }
}

// Makes the large weights inputs. That is the one way to hand them over that the runtime does not
// answer with a copy of its own.
std::map<std::string, FedWeight> take_weights(onnx::GraphProto& graph,
                                              const std::set<std::string>& optional) {
  std::map<std::string, FedWeight> taken;
  auto& weights = *graph.mutable_initializer();
  for (onnx::TensorProto& weight : weights) {
    if (weight.raw_data().size() < kLargeWeightBytes || optional.contains(weight.name())) continue;
    taken[weight.name()] = {std::unique_ptr<std::string>(weight.release_raw_data()),
                            static_cast<ONNXTensorElementDataType>(weight.data_type()),
                            {weight.dims().begin(), weight.dims().end()}};
  }
  const auto is_taken = [&](const auto& value) { return taken.contains(value.name()); };
  google::protobuf::erase_if(weights, is_taken);
  google::protobuf::erase_if(*graph.mutable_input(),
                             is_taken);  // Old files list weights there too.
  for (const auto& [name, weight] : taken) {
    onnx::ValueInfoProto& input = *graph.add_input();
    input.set_name(name);
    auto& type = *input.mutable_type()->mutable_tensor_type();
    type.set_elem_type(weight.type);
    for (const std::int64_t size : weight.shape) {
      type.mutable_shape()->add_dim()->set_dim_value(size);
    }
  }
  return taken;
}

}  // namespace

Ort::Session load_twin(const Ort::Env& environment, const std::string& path,
                       const std::set<std::string>& optional, const WeirTap& tap,
                       TwinParts& parts) {
  onnx::ModelProto model =
      tap.view == WEIR_VIEW_KERNELS ? read_kernels(environment, path) : read_model(path);
  Ort::SessionOptions options = lean_options(ORT_DISABLE_ALL);
  options.AddConfigEntry("session.model_external_initializers_file_folder_path", "/");
  root_external_weights(*model.mutable_graph(), fs::absolute(path).parent_path());
  parts.taps = std::make_unique<TapOperator>(add_taps(model), tap);
  parts.taps->register_with(options);
  parts.weights = take_weights(*model.mutable_graph(), optional);
  const std::string graph = model.SerializeAsString();
  return {environment, graph.data(), graph.size(), options};
}

}  // namespace weir::ort
