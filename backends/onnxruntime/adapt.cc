#include "adapt.h"

#include <algorithm>
#include <string>
#include <vector>

namespace weir::ort {
namespace {

using Nodes = google::protobuf::RepeatedPtrField<onnx::NodeProto>;

bool use_common_locale(onnx::NodeProto& normalizer) {
  auto& attributes = *normalizer.mutable_attribute();
  const auto given = std::ranges::find(attributes, "locale", &onnx::AttributeProto::name);
  if (given != attributes.end() && !given->s().starts_with("en_US")) return false;
  onnx::AttributeProto& locale = given == attributes.end() ? *attributes.Add() : *given;
  locale.set_name("locale");
  locale.set_type(onnx::AttributeProto::STRING);
  locale.set_s("C.UTF-8");
  return true;
}

bool use_common_locales(Nodes& nodes) {
  bool changed = false;
  for (onnx::NodeProto& node : nodes) {
    if (node.op_type() == "StringNormalizer") changed |= use_common_locale(node);
    for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
      if (attribute.has_g()) changed |= use_common_locales(*attribute.mutable_g()->mutable_node());
    }
  }
  return changed;
}

// `name` and its copies by Identity. Empty if any other operator reads one of them.
std::vector<std::string> copies_of(const std::string& name, const Nodes& nodes) {
  std::vector<std::string> copies{name};
  for (std::size_t i = 0; i < copies.size(); ++i) {
    for (const onnx::NodeProto& node : nodes) {
      if (!std::ranges::contains(node.input(), copies[i])) continue;
      if (node.op_type() != "Identity" || node.output_size() != 1) return {};
      if (!std::ranges::contains(copies, node.output(0))) copies.push_back(node.output(0));
    }
  }
  return copies;
}

bool unzip(onnx::NodeProto& zip, onnx::GraphProto& graph) {
  const std::vector<std::string> copies = copies_of(zip.output(0), graph.node());
  if (copies.empty()) return false;
  int classes = 0;
  for (const auto& labels : zip.attribute()) classes += labels.ints_size() + labels.strings_size();
  zip.set_op_type("Identity");
  zip.clear_domain();
  zip.clear_attribute();
  const auto is_copy = [&](const auto& value) {
    return std::ranges::contains(copies, value.name());
  };
  google::protobuf::erase_if(*graph.mutable_value_info(), is_copy);
  for (onnx::ValueInfoProto& output : *graph.mutable_output()) {
    if (!is_copy(output)) continue;
    auto& matrix = *output.mutable_type()->mutable_tensor_type();
    matrix.set_elem_type(onnx::TensorProto::FLOAT);
    matrix.mutable_shape()->add_dim();
    matrix.mutable_shape()->add_dim()->set_dim_value(classes);
  }
  return true;
}

// A model of classical operators alone need not import the standard ones, of which Identity is one.
void import_standard_operators(onnx::ModelProto& model) {
  const auto is_standard = [](const onnx::OperatorSetIdProto& import) {
    return import.domain().empty() || import.domain() == "ai.onnx";
  };
  if (std::ranges::none_of(model.opset_import(), is_standard)) {
    model.add_opset_import()->set_version(13);
  }
}

}  // namespace

bool adapt(onnx::ModelProto& model) {
  onnx::GraphProto& graph = *model.mutable_graph();
  bool changed = use_common_locales(*graph.mutable_node());
  for (onnx::FunctionProto& function : *model.mutable_functions()) {
    changed |= use_common_locales(*function.mutable_node());
  }
  for (onnx::NodeProto& node : *graph.mutable_node()) {
    if (node.op_type() != "ZipMap" || node.output_size() != 1 || !unzip(node, graph)) continue;
    import_standard_operators(model);
    changed = true;
  }
  return changed;
}

}  // namespace weir::ort
