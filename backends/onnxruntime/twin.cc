#include "twin.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <format>
#include <system_error>

#include "model_file.h"

namespace weir::ort {
namespace {

namespace fs = std::filesystem;

// Smaller ones stay in the graph, where shape inference can read them.
constexpr std::size_t kLargeWeightBytes = 1024;

Ort::SessionOptions lean_options(GraphOptimizationLevel level) {
  Ort::SessionOptions options;
  options.SetLogSeverityLevel(ORT_LOGGING_LEVEL_FATAL).SetIntraOpNumThreads(1).DisableMemPattern();
  options.SetGraphOptimizationLevel(level);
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
  Ort::Session(environment, path.c_str(), options);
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

// Takes the large weights out of the graph and hands them over as they lie, where writing the graph
// out and parsing it again would copy them twice.
void lend_weights(onnx::GraphProto& graph, Ort::SessionOptions& options, TwinParts& parts) {
  const auto memory = Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault);
  std::vector<std::string> names;
  std::vector<Ort::Value> values;
  for (onnx::TensorProto& weight : *graph.mutable_initializer()) {
    if (weight.raw_data().size() < kLargeWeightBytes) continue;
    std::string& bytes = *parts.weights.emplace_back(weight.release_raw_data());
    names.push_back(weight.name());
    values.push_back(Ort::Value::CreateTensor(
        memory, bytes.data(), bytes.size(), weight.dims().data(), weight.dims_size(),
        static_cast<ONNXTensorElementDataType>(weight.data_type())));
    weight.set_data_location(onnx::TensorProto::EXTERNAL);
    auto& location = *weight.add_external_data();
    location.set_key("location");
    location.set_value("lent");
  }
  if (!names.empty()) options.AddExternalInitializers(names, values);
}

}  // namespace

Ort::Session load_twin(const Ort::Env& environment, const std::string& path, const WeirTap& tap,
                       TwinParts& parts) {
  onnx::ModelProto model =
      tap.view == WEIR_VIEW_KERNELS ? read_kernels(environment, path) : read_model(path);
  Ort::SessionOptions options = lean_options(ORT_DISABLE_ALL);
  options.AddConfigEntry("session.model_external_initializers_file_folder_path", "/");
  root_external_weights(*model.mutable_graph(), fs::absolute(path).parent_path());
  lend_weights(*model.mutable_graph(), options, parts);
  parts.taps = std::make_unique<TapOperator>(add_taps(model), tap);
  parts.taps->register_with(options);
  const std::string graph = model.SerializeAsString();
  return {environment, graph.data(), graph.size(), options};
}

}  // namespace weir::ort
