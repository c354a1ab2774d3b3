#include "describe.h"

#include <onnx/inliner/inliner.h>
#include <onnx/onnx_pb.h>
#include <onnx/shape_inference/implementation.h>
#include <onnxruntime_cxx_api.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <vector>

#include "../support/graph.h"
#include "model_file.h"

namespace weir::ort {
namespace {

using backend::Spec;

Spec spec_of(const std::string& name, const onnx::ValueInfoProto& value) {
  const auto& type = value.type().tensor_type();
  Spec spec;
  spec.name = name;
  spec.dtype = type.elem_type();
  spec.ranked = type.has_shape();
  for (const auto& axis : type.shape().dim()) {
    const bool fixed = axis.has_dim_value() && axis.dim_value() >= 0;
    spec.shape.push_back(fixed ? axis.dim_value() : std::int64_t{WEIR_UNKNOWN});
    spec.axis_names.push_back(axis.dim_param());
  }
  return spec;
}

template <typename Stored, typename Number>
void append_raw(const std::string& raw, std::vector<Number>& values) {
  for (std::size_t at = 0; at + sizeof(Stored) <= raw.size(); at += sizeof(Stored)) {
    Stored value;
    std::memcpy(&value, &raw[at], sizeof value);
    values.push_back(value);
  }
}

std::vector<std::int64_t> integers_of(const onnx::TensorProto& tensor) {
  std::vector<std::int64_t> values(tensor.int64_data().begin(), tensor.int64_data().end());
  values.insert(values.end(), tensor.int32_data().begin(), tensor.int32_data().end());
  const WeirDType dtype = tensor.data_type();
  if (dtype == WEIR_INT64) append_raw<std::int64_t>(tensor.raw_data(), values);
  if (dtype == WEIR_INT32) append_raw<std::int32_t>(tensor.raw_data(), values);
  if (dtype == WEIR_BOOL || dtype == WEIR_UINT8) {
    append_raw<std::uint8_t>(tensor.raw_data(), values);
  }
  if (dtype == WEIR_FP16 || dtype == WEIR_BF16) {
    append_raw<std::uint16_t>(tensor.raw_data(), values);
  }
  return values;
}

std::vector<double> reals_of(const onnx::TensorProto& tensor) {
  std::vector<double> values(tensor.float_data().begin(), tensor.float_data().end());
  values.insert(values.end(), tensor.double_data().begin(), tensor.double_data().end());
  const WeirDType dtype = tensor.data_type();
  if (dtype == WEIR_FP32) append_raw<float>(tensor.raw_data(), values);
  if (dtype == WEIR_FP64) append_raw<double>(tensor.raw_data(), values);
  if (dtype != WEIR_FP16 && dtype != WEIR_BF16) return values;
  for (const std::int64_t code : integers_of(tensor)) {
    const auto bits = static_cast<std::uint16_t>(code);
    values.push_back(dtype == WEIR_FP16 ? Ort::Float16_t::FromBits(bits).ToFloat()
                                        : Ort::BFloat16_t::FromBits(bits).ToFloat());
  }
  return values;
}

// The numbers of a small tensor: integers or reals, by its type. Neither, of any other.
backend::Numbers numbers_of(const onnx::TensorProto& tensor) {
  double count = 1;
  for (const std::int64_t size : tensor.dims()) count *= static_cast<double>(size);
  if (count > backend::kShortList) return {};
  backend::Numbers numbers{.reals = reals_of(tensor)};
  if (numbers.reals.empty() && tensor.data_type() <= WEIR_BOOL) {
    numbers.integers = integers_of(tensor);
  }
  return numbers;
}

backend::Attribute attribute_of(const onnx::AttributeProto& attribute) {
  backend::Attribute read{attribute.name(), numbers_of(attribute.t())};
  auto& [integers, reals] = read.numbers;
  integers.insert(integers.end(), attribute.ints().begin(), attribute.ints().end());
  reals.insert(reals.end(), attribute.floats().begin(), attribute.floats().end());
  read.texts.assign(attribute.strings().begin(), attribute.strings().end());
  if (attribute.type() == onnx::AttributeProto::INT) integers.push_back(attribute.i());
  if (attribute.type() == onnx::AttributeProto::FLOAT) reals.push_back(attribute.f());
  if (attribute.type() == onnx::AttributeProto::STRING) read.texts.push_back(attribute.s());
  return read;
}

class Reporter {
 public:
  Reporter(const WeirGraphSink& sink, std::int64_t opset) : writer_(sink, opset) {}

  void report_graph(const onnx::GraphProto& graph, std::int64_t holder = WEIR_UNKNOWN,
                    const std::string& role = "") {
    const auto outer = renamed_;
    backend::Names inputs;
    backend::Names outputs;
    for (const auto& value : graph.input()) inputs.push_back(define(value.name()));
    for (const auto& tensor : graph.initializer()) {
      if (!std::ranges::contains(inputs, name_of(tensor.name()))) define(tensor.name());
    }
    for (const auto& node : graph.node()) {
      for (const std::string& output : node.output()) define(output);
    }
    for (const auto& value : graph.output()) outputs.push_back(name_of(value.name()));
    if (holder != WEIR_UNKNOWN) writer_.body(holder, role, inputs, outputs);

    for (const auto* values : {&graph.input(), &graph.value_info(), &graph.output()}) {
      for (const auto& value : *values) writer_.value(spec_of(name_of(value.name()), value));
    }
    for (const auto& tensor : graph.initializer()) report_constant(tensor.name(), tensor);
    for (const int i : run_order(graph)) report_node(graph.node(i), holder);
    renamed_ = outer;
  }

 private:
  // Two bodies may each have a value of one name.
  std::string define(const std::string& name) {
    std::string unique = name;
    while (!name.empty() && !defined_.insert(unique).second) unique += '\'';
    if (unique != name) renamed_[name] = unique;
    return unique;
  }

  [[nodiscard]] std::string name_of(const std::string& name) const {
    return renamed_.contains(name) ? renamed_.at(name) : name;
  }

  void report_constant(const std::string& name, const onnx::TensorProto& tensor) {
    writer_.constant(name_of(name), tensor.data_type(),
                     {tensor.dims().begin(), tensor.dims().end()}, numbers_of(tensor));
  }

  void report_constant_node(const std::string& name, const onnx::AttributeProto& value) {
    if (value.has_t()) return report_constant(name, value.t());
    const backend::Numbers numbers = attribute_of(value).numbers;
    const auto count = std::ssize(numbers.integers) + std::ssize(numbers.reals);
    if (count == 0) return;
    std::vector<std::int64_t> shape;
    if (value.name().ends_with('s')) shape.push_back(count);
    writer_.constant(name_of(name), numbers.reals.empty() ? WEIR_INT64 : WEIR_FP32, shape, numbers);
  }

  void report_node(const onnx::NodeProto& node, std::int64_t parent) {
    if (node.op_type() == "Constant" && node.attribute_size() == 1) {
      report_constant_node(node.output(0), node.attribute(0));
    }
    backend::Operation operation{.op_type = node.op_type(), .name = node.name(), .parent = parent};
    if (node.domain() != "ai.onnx") operation.domain = node.domain();
    for (const std::string& input : node.input()) operation.inputs.push_back(name_of(input));
    for (const std::string& output : node.output()) operation.outputs.push_back(name_of(output));
    for (const auto& each : node.attribute()) operation.attributes.push_back(attribute_of(each));
    const std::int64_t position = writer_.node(operation);
    for (const auto& attribute : node.attribute()) {
      if (attribute.has_g()) report_graph(attribute.g(), position, attribute.name());
    }
  }

  backend::GraphWriter writer_;
  std::set<std::string> defined_;
  std::map<std::string, std::string> renamed_;
};

std::int64_t standard_opset(const onnx::ModelProto& model) {
  for (const auto& import : model.opset_import()) {
    if (import.domain().empty() || import.domain() == "ai.onnx") return import.version();
  }
  return WEIR_UNKNOWN;
}

}  // namespace

void describe(const std::string& path, const std::set<std::string>& optional,
              const WeirGraphSink& sink) {
  onnx::ModelProto model = read_model(path);
  google::protobuf::erase_if(*model.mutable_graph()->mutable_initializer(),
                             [&](const auto& weight) { return optional.contains(weight.name()); });
  if (!model.functions().empty()) onnx::inliner::InlineLocalFunctions(model);
  try {
    const onnx::ShapeInferenceOptions lenient(false, 0, true);
    onnx::shape_inference::InferShapes(model, onnx::OpSchemaRegistry::Instance(), lenient);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    // The shapes found before the fault are kept, and the graph is of use without the rest.
  }
  Reporter(sink, standard_opset(model)).report_graph(model.graph());
}

}  // namespace weir::ort
