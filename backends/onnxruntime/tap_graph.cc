#include "tap_graph.h"

#include <algorithm>
#include <array>
#include <format>
#include <nlohmann/json.hpp>
#include <ranges>
#include <set>
#include <string_view>

#include "model_file.h"

namespace weir::ort {
namespace {

using Attribute = onnx::AttributeProto;
using Json = nlohmann::json;
using Names = std::set<std::string>;

// What these yield may be a sequence, a map or an optional, none of which a tap can take.
constexpr std::array<std::string_view, 9> kContainerOps = {
    "Optional",       "OptionalGetElement", "SequenceConstruct", "SequenceEmpty", "SequenceErase",
    "SequenceInsert", "SequenceMap",        "SplitToSequence",   "ZipMap"};

template <typename List>
Json short_list(const List& list) {
  constexpr int kLongest = 256;
  if (list.size() > kLongest) return std::format("{} values", list.size());
  return std::vector(list.begin(), list.end());
}

Json value_of(const Attribute& attribute) {
  // clang-format off
  switch (attribute.type()) {
    case Attribute::INT:     return attribute.i();
    case Attribute::FLOAT:   return attribute.f();
    case Attribute::STRING:  return attribute.s();
    case Attribute::INTS:    return short_list(attribute.ints());
    case Attribute::FLOATS:  return short_list(attribute.floats());
    case Attribute::STRINGS: return short_list(attribute.strings());
    default:                 return Attribute::AttributeType_Name(attribute.type());
  }
  // clang-format on
}

std::string parameters_of(const onnx::NodeProto& node) {
  Json parameters = Json::object();
  for (const Attribute& each : node.attribute()) parameters[each.name()] = value_of(each);
  return parameters.dump(-1, ' ', false, Json::error_handler_t::replace);
}

// As the batch check calls it.
std::string label_of(const onnx::NodeProto& node) {
  if (!node.name().empty()) return node.name();
  return node.output().empty() ? node.op_type()
                               : std::format("{}({})", node.op_type(), node.output(0));
}

class Tapper {
 public:
  std::vector<TappedNode> taps;

  // `constants` are those of the graphs around this one.
  void tap_graph(onnx::GraphProto& graph, const std::optional<TappedNode::Body>& body,
                 Names constants) {
    for (const auto& weight : graph.initializer()) constants.insert(weight.name());
    for (const auto& input : graph.input()) {
      if (input.has_type() && !input.type().has_tensor_type()) containers_.insert(input.name());
    }
    std::vector<std::size_t> own;
    for (const int position : run_order(graph)) {
      onnx::NodeProto& node = *graph.mutable_node(position);
      if (node.op_type() == "Constant") {
        constants.insert_range(node.output());
      } else {
        own.push_back(taps.size());
        taps.push_back({body, position, label_of(node), node.op_type(), parameters_of(node)});
        tap_node(node, own.back(), constants);
      }
    }
    if (body) taps[body->owner].children.append_range(own);
    // ONNX Runtime starts from the last node that nothing reads, and runs only what that needs. So
    // each tap now runs right after its node, and no tensor lives longer than it did.
    for (const std::size_t index : own | std::views::reverse) {
      if (!taps[index].operands.empty()) write_tap(*graph.add_node(), index);
    }
  }

 private:
  void tap_node(onnx::NodeProto& node, std::size_t index, const Names& constants) {
    const std::string& type = node.op_type();
    if (type == "If" || type == "Loop" || type == "Scan") tap_bodies(node, index, constants);
    if (std::ranges::contains(kContainerOps, type) ||
        (type == "Identity" && containers_.contains(node.input(0)))) {
      containers_.insert_range(node.output());
    }
    TappedNode& tap = taps[index];
    for (const auto* names : {&node.input(), &node.output()}) {
      tap.input_count = tap.operands.size();
      for (const std::string& name : *names) {
        if (name.empty() || containers_.contains(name)) continue;
        tap.operands.emplace_back(name, constants.contains(name));
      }
    }
  }

  void tap_bodies(onnx::NodeProto& node, std::size_t index, const Names& constants) {
    const bool loop = node.op_type() == "Loop";
    for (Attribute& attribute : *node.mutable_attribute()) {
      if (!attribute.has_g()) continue;
      onnx::GraphProto& graph = *attribute.mutable_g();
      TappedNode::Body body{index, std::nullopt, "iteration"};
      if (node.op_type() == "If") {
        body = {index, attribute.name() == "then_branch" ? 0 : 1, attribute.name()};
      }
      for (const auto [outer, inner] : std::views::zip(node.input(), graph.input())) {
        if (containers_.contains(outer)) containers_.insert(inner.name());
      }
      tap_graph(graph, body, constants);
      // A Loop's body yields its condition first.
      const auto yielded = graph.output() | std::views::drop(loop ? 1 : 0);
      for (const auto [outer, inner] : std::views::zip(node.output(), yielded)) {
        if (containers_.contains(inner.name())) containers_.insert(outer);
      }
    }
  }

  void write_tap(onnx::NodeProto& tap, std::size_t index) const {
    tap.set_name(std::format("weir tap {}", index));
    tap.set_domain(kTapDomain);
    tap.set_op_type(kTapType);
    for (const auto& operand : taps[index].operands) tap.add_input(operand.name);
    Attribute& attribute = *tap.add_attribute();
    attribute.set_name(kTapIndex);
    attribute.set_type(Attribute::INT);
    attribute.set_i(static_cast<std::int64_t>(index));
  }

  Names containers_;
};

}  // namespace

std::vector<TappedNode> add_taps(onnx::ModelProto& model) {
  Tapper tapper;
  tapper.tap_graph(*model.mutable_graph(), std::nullopt, {});
  onnx::OperatorSetIdProto& import = *model.add_opset_import();
  import.set_domain(kTapDomain);
  import.set_version(1);
  return std::move(tapper.taps);
}

}  // namespace weir::ort
