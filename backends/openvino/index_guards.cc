#include "index_guards.h"

#include <numeric>
#include <openvino/opsets/opset8.hpp>

namespace weir::openvino {
namespace {

namespace ops = ov::opset8;
using Port = ov::Output<ov::Node>;

template <typename Op, typename... Arguments>
Port make(Arguments... arguments) {
  return std::make_shared<Op>(arguments...)->output(0);
}

Port list_of(const std::vector<std::int64_t>& values) {
  return ops::Constant::create(ov::element::i64, {values.size()}, values);
}

// The axes of its first input that `node` indexes by its second. Empty if it is no such operator.
std::vector<std::int64_t> indexed_axes(const ov::Node& node) {
  if (const auto* gather = ov::as_type<const ov::op::util::GatherBase>(&node)) return {gather->get_axis()};
  if (const auto* gather = ov::as_type<const ops::GatherElements>(&node)) return {gather->get_axis()};
  const auto* gather = ov::as_type<const ov::op::util::GatherNDBase>(&node);
  if (gather == nullptr) return {};
  const ov::PartialShape& indices = node.get_input_partial_shape(1);
  if (indices.rank().is_dynamic() || indices[-1].is_dynamic()) return {};
  std::vector<std::int64_t> axes(indices[-1].get_length());
  std::iota(axes.begin(), axes.end(), static_cast<std::int64_t>(gather->get_batch_dims()));
  return axes;
}

// Of shape [1].
Port any_outside(const Port& indices, const Port& sizes) {
  const Port wide = make<ops::Convert>(indices, ov::element::i64);
  const Port outside = make<ops::LogicalOr>(make<ops::GreaterEqual>(wide, sizes),
                                            make<ops::Less>(wide, make<ops::Multiply>(sizes, list_of({-1}))));
  // With a zero beside them, since there may be no indices.
  const Port flags = make<ops::Reshape>(make<ops::Convert>(outside, ov::element::i64), list_of({-1}), false);
  return make<ops::ReduceMax>(make<ops::Concat>(ov::OutputVector{flags, list_of({0})}, 0), list_of({0}), true);
}

}  // namespace

std::vector<std::string> guard_indices(ov::Model& graph) {
  std::vector<std::string> names;
  ov::OutputVector flags;
  for (const std::shared_ptr<ov::Node>& node : graph.get_ordered_ops()) {
    const std::vector<std::int64_t> axes = indexed_axes(*node);
    if (axes.empty()) continue;
    const ov::PartialShape& table = node->get_input_partial_shape(0);
    const bool settled = ov::is_type<ops::Constant>(node->get_input_node_ptr(1)) && table.rank().is_static() &&
                         std::ranges::all_of(axes, [&](auto axis) { return table[axis].is_static(); });
    if (settled) continue;
    const Port sizes = make<ops::Gather>(make<ops::ShapeOf>(node->input_value(0)), list_of(axes), list_of({0}));
    flags.push_back(any_outside(node->input_value(1), sizes));
    names.push_back(node->get_friendly_name());
  }
  if (!flags.empty()) graph.add_results({std::make_shared<ops::Result>(make<ops::Concat>(flags, 0))});
  return names;
}

}  // namespace weir::openvino
