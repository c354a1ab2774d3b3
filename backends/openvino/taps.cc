#include "taps.h"

#include <openvino/op/constant.hpp>
#include <openvino/op/util/op_types.hpp>

#include "types.h"

namespace weir::openvino {

Taps::Taps(ov::Model& graph, const WeirTap& sink) : sink_(sink) {
  for (const std::shared_ptr<ov::Node>& node : graph.get_ordered_ops()) {
    if (ov::op::util::is_parameter(node) || ov::op::util::is_constant(node) ||
        ov::op::util::is_output(node)) {
      continue;
    }
    Operator& tapped =
        operators_.emplace_back(Operator{node->get_friendly_name(), node->get_type_name()});
    for (const ov::Output<ov::Node>& input : node->input_values()) add(input, graph, tapped);
    tapped.input_count = tapped.operands.size();
    for (const ov::Output<ov::Node>& output : node->outputs()) add(output, graph, tapped);
  }
}

void Taps::add(const ov::Output<ov::Node>& value, ov::Model& graph, Operator& to) {
  if (to_dtype(value.get_element_type()) == WEIR_DTYPE_UNKNOWN) return;
  const auto [entry, fresh] = known_.try_emplace(value);
  Operand& operand = entry->second;
  if (fresh) {
    const std::shared_ptr<ov::Node> node = value.get_node_shared_ptr();
    // Neither the names of nodes nor those of tensors need be there, or differ.
    const std::string name = node->get_friendly_name() + ":" + std::to_string(known_.size());
    if (const auto constant = ov::as_type_ptr<ov::op::v0::Constant>(node)) {
      operand = {name, Operand::Source::constant, constants_.size()};
      constants_.push_back(constant->get_tensor_view());
    } else if (const auto input = ov::as_type_ptr<ov::op::v0::Parameter>(node)) {
      operand = {name, Operand::Source::input,
                 static_cast<std::size_t>(graph.get_parameter_index(input))};
    } else {
      operand = {name, Operand::Source::output, graph.get_results().size()};
      graph.add_results({std::make_shared<ov::op::v0::Result>(value)});
    }
  }
  to.operands.push_back(operand);
}

void Taps::report(ov::InferRequest& finished) const {
  const auto tensor_of = [&](const Operand& operand) {
    if (operand.source == Operand::Source::constant) return constants_[operand.position];
    return operand.source == Operand::Source::input ? finished.get_input_tensor(operand.position)
                                                    : finished.get_output_tensor(operand.position);
  };
  for (std::int64_t id = 0; const Operator& ran : operators_) {
    backend::TensorList tensors;
    std::vector<WeirOperand> operands;
    operands.reserve(ran.operands.size());
    for (const Operand& operand : ran.operands) {
      operands.push_back({.struct_size = sizeof(WeirOperand),
                          .name = operand.name.c_str(),
                          .tensor = lend(tensor_of(operand), tensors),
                          .constant = operand.source == Operand::Source::constant ? 1 : 0});
    }
    const WeirStep step{id++, ran.name.c_str(), ran.type.c_str()};
    backend::report(sink_, {&step, 1}, "{}", operands, ran.input_count);
  }
}

}  // namespace weir::openvino
