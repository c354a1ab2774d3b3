#include "defaults.h"

#include <filesystem>

#include "model_file.h"

namespace weir::ort {

// An initializer can be stored in many ways. A graph that only returns it lets the runtime read it.
void Defaults::read(const Ort::Env& environment, const std::string& path,
                    std::span<const char* const> inputs, const std::set<std::string>& optional) {
  const onnx::ModelProto whole = read_model(path);
  onnx::ModelProto model;
  model.set_ir_version(whole.ir_version());
  *model.mutable_opset_import() = whole.opset_import();
  onnx::GraphProto& graph = *model.mutable_graph();
  for (const onnx::TensorProto& weight : whole.graph().initializer()) {
    if (optional.contains(weight.name())) *graph.add_initializer() = weight;
  }
  for (const onnx::ValueInfoProto& input : whole.graph().input()) {
    if (optional.contains(input.name())) *graph.add_output() = input;
  }

  Ort::SessionOptions options;
  options.SetLogSeverityLevel(ORT_LOGGING_LEVEL_FATAL).SetIntraOpNumThreads(1);
  options.AddConfigEntry("session.model_external_initializers_file_folder_path",
                         std::filesystem::path(path).parent_path().c_str());
  const std::string bytes = model.SerializeAsString();
  source_ = {environment, bytes.data(), bytes.size(), options};
  for (const char* name : inputs) {
    tensors_.push_back(nullptr);
    if (!optional.contains(name)) continue;
    values_.push_back(std::move(source_.Run({}, nullptr, nullptr, 0, &name, 1).front()));
    tensors_.back() = views_.emplace_back(values_.back().GetConst()).tensor();
  }
}

}  // namespace weir::ort
