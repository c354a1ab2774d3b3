#include "guards.h"

#include <algorithm>
#include <numeric>
#include <openvino/op/util/op_types.hpp>
#include <openvino/opsets/opset8.hpp>
#include <optional>
#include <set>

#include "../support/translation.h"

namespace weir::openvino {
namespace {

namespace ops = ov::opset8;
using Port = ov::Output<ov::Node>;

template <typename Op, typename... Arguments>
Port make(const Arguments&... arguments) {
  return std::make_shared<Op>(arguments...)->output(0);
}

Port list_of(const std::vector<std::int64_t>& values) {
  return ops::Constant::create(ov::element::i64, {values.size()}, values);
}

// Of shape [1], as every flag is. With a zero beside them, since there may be none.
Port any_of(const Port& truths) {
  const Port flat =
      make<ops::Reshape>(make<ops::Convert>(truths, ov::element::i64), list_of({-1}), false);
  return make<ops::ReduceMax>(make<ops::Concat>(ov::OutputVector{flat, list_of({0})}, 0),
                              list_of({0}), true);
}

// The axes of its first input that `node` indexes by its second. Empty if it is no such operator.
std::vector<std::int64_t> indexed_axes(const ov::Node& node) {
  if (const auto* gather = ov::as_type<const ov::op::util::GatherBase>(&node)) {
    return {gather->get_axis()};
  }
  if (const auto* gather = ov::as_type<const ops::GatherElements>(&node)) {
    return {gather->get_axis()};
  }
  const std::string_view type = node.get_type_name();
  if (type.starts_with("Embedding")) return {0};
  if (type == "ScatterUpdate" || type == "ScatterElementsUpdate") {
    const auto* axis = ov::as_type<const ops::Constant>(node.get_input_node_ptr(3));
    return axis != nullptr ? axis->cast_vector<std::int64_t>() : std::vector<std::int64_t>();
  }
  const auto* gather = ov::as_type<const ov::op::util::GatherNDBase>(&node);
  if (gather == nullptr && type != "ScatterNDUpdate") return {};
  const ov::PartialShape& indices = node.get_input_partial_shape(1);
  if (indices.rank().is_dynamic() || indices[-1].is_dynamic()) return {};
  std::vector<std::int64_t> axes(indices[-1].get_length());
  std::iota(axes.begin(), axes.end(),
            gather != nullptr ? static_cast<std::int64_t>(gather->get_batch_dims()) : 0);
  return axes;
}

// Also puts 0 in the place of a bad index, which some kernels would follow out of the table.
std::optional<Port> index_flag(ov::Node& node) {
  const std::vector<std::int64_t> axes = indexed_axes(node);
  if (axes.empty()) return std::nullopt;
  const ov::PartialShape& table = node.get_input_partial_shape(0);
  const bool settled =
      ov::is_type<ops::Constant>(node.get_input_node_ptr(1)) && table.rank().is_static() &&
      std::ranges::all_of(axes, [&](auto axis) { return table[axis].is_static(); });
  if (settled) return std::nullopt;
  const Port sizes =
      make<ops::Gather>(make<ops::ShapeOf>(node.input_value(0)), list_of(axes), list_of({0}));
  const Port given = node.input_value(1);
  const Port indices = make<ops::Convert>(given, ov::element::i64);
  const Port outside =
      make<ops::LogicalOr>(make<ops::GreaterEqual>(indices, sizes),
                           make<ops::Less>(indices, make<ops::Multiply>(sizes, list_of({-1}))));
  if (!ov::is_type<ops::Constant>(given.get_node())) {
    const Port first = ops::Constant::create(given.get_element_type(), {}, {0});
    // Comparing has given a lone index an axis.
    const Port chosen = make<ops::Reshape>(outside, make<ops::ShapeOf>(given), false);
    node.input(1).replace_source_output(make<ops::Select>(chosen, first, given));
  }
  return any_of(outside);
}

Port any_reaches(const Port& floats, double limit) {
  const Port bound = ops::Constant::create(ov::element::f32, {}, {limit});
  return any_of(make<ops::GreaterEqual>(make<ops::Abs>(floats), bound));
}

// Runs an operator on integers again in floats, which show how large its result should be.
std::optional<Port> overflow_flag(const ov::Node& node) {
  constexpr std::string_view kIn32Bits = "Add CumSum Multiply Subtract";
  constexpr std::string_view kInFloats = "Divide FloorMod MatMul Mod Power";
  const std::string_view type = node.get_type_name();
  const bool reduces = type.starts_with("Reduce");
  const bool in_floats = reduces || backend::renamed(type, kInFloats);
  const bool converts = type == "Convert" && node.get_input_element_type(0).is_real();
  if (!in_floats && !converts && !backend::renamed(type, kIn32Bits)) return std::nullopt;
  const ov::element::Type result = node.get_output_element_type(0);
  if (!result.is_integral_number() || result.bitwidth() < (in_floats ? 32 : 64)) {
    return std::nullopt;
  }

  ov::OutputVector inputs = node.input_values();
  const std::size_t operands = reduces || type == "CumSum" ? 1 : inputs.size();
  for (std::size_t i = 0; i < operands; ++i) {
    inputs[i] = make<ops::Convert>(inputs[i], ov::element::f32);
  }
  const Port answer = converts ? inputs[0] : node.clone_with_new_inputs(inputs)->output(0);
  if (!in_floats) return any_reaches(answer, 0x1p31);
  return make<ops::Maximum>(any_reaches(inputs[0], 0x1p24), any_reaches(answer, 0x1p24));
}

struct Guards {
  ov::OutputVector flags;
  std::vector<std::string> meanings;
};

Guards guards_in(ov::Model& graph);

std::shared_ptr<ops::Result> add_result(ov::Model& graph, const Port& value) {
  auto result = std::make_shared<ops::Result>(value);
  graph.add_results({result});
  return result;
}

// The flags of a branch or a loop's body leave as one more output of the node that holds it.
std::optional<Port> body_flag(ov::op::util::MultiSubGraphOp& holder) {
  std::vector<Port> flags;
  bool needed = false;
  for (const std::shared_ptr<ov::Model>& body : holder.get_functions()) {
    const ov::OutputVector inner = guards_in(*body).flags;
    needed = needed || !inner.empty();
    flags.push_back(inner.empty() ? list_of({0}) : any_of(make<ops::Concat>(inner, 0)));
  }
  if (!needed) return std::nullopt;
  if (auto* const branches = ov::as_type<ops::If>(&holder)) {
    return branches->set_output(add_result(*branches->get_then_body(), flags.at(0)),
                                add_result(*branches->get_else_body(), flags.at(1)));
  }
  auto& loop = dynamic_cast<ov::op::util::SubGraphOp&>(holder);
  const auto before = std::make_shared<ops::Parameter>(ov::element::i64, ov::Shape{1});
  loop.get_function()->add_parameters({before});
  const auto after =
      add_result(*loop.get_function(), make<ops::Maximum>(Port(before), flags.at(0)));
  loop.set_merged_input(before, list_of({0}), after);
  return loop.get_iter_value(after, -1);
}

Guards guards_in(ov::Model& graph) {
  Guards guards;
  std::set<const ov::Node*>
      valued;  // Those that come from the inputs' values, not just their shapes.
  for (const std::shared_ptr<ov::Node>& node : graph.get_ordered_ops()) {
    const auto add = [&](const std::optional<Port>& flag, const std::string& meaning) {
      if (!flag) return;
      guards.flags.push_back(*flag);
      guards.meanings.push_back(meaning + " node '" + node->get_friendly_name() + "'");
    };
    const auto from_values = [&](const Port& input) { return valued.contains(input.get_node()); };
    if (ov::op::util::is_parameter(node) ||
        (std::string_view(node->get_type_name()) != "ShapeOf" &&
         std::ranges::any_of(node->input_values(), from_values))) {
      valued.insert(node.get());
      add(overflow_flag(*node), "an integer is too large for OpenVINO to compute exactly at");
    }
    add(index_flag(*node), "an index is out of range at");
    if (auto* const holder = dynamic_cast<ov::op::util::MultiSubGraphOp*>(node.get())) {
      add(body_flag(*holder), "an index is out of range, or an integer is too large, inside");
    }
  }
  return guards;
}

}  // namespace

std::vector<std::string> add_guards(ov::Model& graph) {
  Guards guards = guards_in(graph);
  if (guards.flags.empty()) return {};
  add_result(graph, make<ops::Concat>(guards.flags, 0));
  graph.validate_nodes_and_infer_types();
  return std::move(guards.meanings);
}

}  // namespace weir::openvino
