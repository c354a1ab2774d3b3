#include "describe.h"

#include <onnx/inliner/inliner.h>
#include <onnx/onnx_pb.h>
#include <onnx/shape_inference/implementation.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <vector>

#include "../support/spec.h"
#include "model_file.h"

namespace weir::ort {
namespace {

using backend::Spec;

// Enough for any list of axes or sizes.
constexpr std::int64_t kShortList = 64;

Spec spec_of(const onnx::ValueInfoProto& value) {
  const auto& type = value.type().tensor_type();
  Spec spec;
  spec.name = value.name();
  spec.dtype = type.elem_type();
  spec.ranked = type.has_shape();
  for (const auto& axis : type.shape().dim()) {
    const bool fixed = axis.has_dim_value() && axis.dim_value() >= 0;
    spec.shape.push_back(fixed ? axis.dim_value() : std::int64_t{WEIR_UNKNOWN});
    spec.axis_names.push_back(axis.dim_param());
  }
  return spec;
}

std::vector<std::int64_t> short_list(const onnx::TensorProto& tensor) {
  const std::int64_t count = tensor.dims().empty() ? 1 : tensor.dims(0);
  if (tensor.data_type() != WEIR_INT64 && tensor.data_type() != WEIR_INT32) return {};
  if (tensor.dims_size() > 1 || count > kShortList) return {};
  std::vector<std::int64_t> values(tensor.int64_data().begin(), tensor.int64_data().end());
  values.insert(values.end(), tensor.int32_data().begin(), tensor.int32_data().end());
  const std::string& raw = tensor.raw_data();
  const auto append = [&]<typename T>(T value) {
    for (std::size_t at = 0; at + sizeof value <= raw.size(); at += sizeof value) {
      std::memcpy(&value, &raw[at], sizeof value);
      values.push_back(value);
    }
  };
  tensor.data_type() == WEIR_INT64 ? append(std::int64_t{}) : append(std::int32_t{});
  if (std::ssize(values) != count) values.clear();
  return values;
}

std::vector<const char*> c_strings(const google::protobuf::RepeatedPtrField<std::string>& names) {
  std::vector<const char*> strings;
  for (const std::string& name : names) strings.push_back(name.c_str());
  return strings;
}

class Reporter {
 public:
  Reporter(const WeirGraphSink& sink, std::int64_t opset) : sink_(&sink), opset_(opset) {}

  void report_graph(const onnx::GraphProto& graph, std::int64_t parent) {
    for (const auto* values : {&graph.input(), &graph.value_info(), &graph.output()}) {
      for (const auto& value : *values) sink_->value(sink_->context, spec_of(value).view());
    }
    for (const auto& tensor : graph.initializer()) report_constant(tensor.name(), tensor);
    for (const int i : run_order(graph)) report_node(graph.node(i), parent);
  }

 private:
  void report_constant(const std::string& name, const onnx::TensorProto& tensor) {
    Spec spec;
    spec.name = name;
    spec.dtype = tensor.data_type();
    spec.ranked = true;
    spec.shape.assign(tensor.dims().begin(), tensor.dims().end());
    const std::vector<std::int64_t> values = short_list(tensor);
    const WeirTensor content{.struct_size = sizeof content,
                             .dtype = WEIR_INT64,
                             .device = {WEIR_DEVICE_CPU, 0},
                             .rank = spec.shape.size(),
                             .shape = spec.shape.data(),
                             .data = values.data()};
    sink_->constant(sink_->context, spec.view(), values.empty() ? nullptr : &content);
  }

  void report_constant_node(const onnx::NodeProto& node) {
    const onnx::AttributeProto& value = node.attribute(0);
    if (value.has_t()) {
      report_constant(node.output(0), value.t());
    } else if (value.has_i() || !value.ints().empty()) {
      onnx::TensorProto tensor;
      tensor.set_data_type(WEIR_INT64);
      *tensor.mutable_int64_data() = value.ints();
      value.has_i() ? tensor.add_int64_data(value.i()) : tensor.add_dims(value.ints_size());
      report_constant(node.output(0), tensor);
    }
  }

  void report_node(const onnx::NodeProto& node, std::int64_t parent) {
    if (node.op_type() == "Constant" && node.attribute_size() == 1) report_constant_node(node);

    std::deque<std::vector<std::int64_t>> values;
    std::deque<WeirAttribute> storage;
    std::vector<const WeirAttribute*> attributes;
    for (const auto& attribute : node.attribute()) {
      auto& ints = values.emplace_back(attribute.ints().begin(), attribute.ints().end());
      if (attribute.type() == onnx::AttributeProto::INT) ints.push_back(attribute.i());
      if (ints.empty()) continue;
      attributes.push_back(&storage.emplace_back(sizeof(WeirAttribute), attribute.name().c_str(),
                                                 ints.size(), ints.data()));
    }
    const auto inputs = c_strings(node.input());
    const auto outputs = c_strings(node.output());
    const WeirNode view{.struct_size = sizeof view,
                        .name = node.name().c_str(),
                        .op_type = node.op_type().c_str(),
                        .opset = opset_,
                        .parent = parent,
                        .input_count = inputs.size(),
                        .inputs = inputs.data(),
                        .output_count = outputs.size(),
                        .outputs = outputs.data(),
                        .attribute_count = attributes.size(),
                        .attributes = attributes.data()};
    sink_->node(sink_->context, &view);

    const std::int64_t position = reported_++;
    for (const auto& attribute : node.attribute()) {
      if (attribute.has_g()) report_graph(attribute.g(), position);
    }
  }

  const WeirGraphSink* sink_;
  std::int64_t opset_;
  std::int64_t reported_ = 0;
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
  Reporter(sink, standard_opset(model)).report_graph(model.graph(), WEIR_UNKNOWN);
}

}  // namespace weir::ort
