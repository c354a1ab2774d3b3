#include "weir/batching/execute/contract.h"

#include <algorithm>

#include "weir/base/text.h"

namespace weir {
namespace {

template <typename Layouts>
Result<std::size_t> find_tensor(const Layouts& layouts, std::string_view side,
                                std::string_view name) {
  for (std::size_t i = 0; i < layouts.size(); ++i) {
    if (layouts[i].spec.name == name) return i;
  }
  const auto quoted = [](const Layout& layout) { return quote(layout.spec.name); };
  return invalid("there is no {0} {1}; the {0}s are: {2}", side, quote(name),
                 comma_list(layouts, quoted));
}

}  // namespace

bool Contract::batchable() const {
  return std::ranges::any_of(inputs, [](const auto& input) { return input.kind != Kind::shared; });
}

bool Contract::packed() const {
  return std::ranges::contains(inputs, Kind::ragged, &InputLayout::kind);
}

LengthSet Contract::lengths() const {
  LengthSet used;
  for (const InputLayout& input : inputs) {
    for (const LengthAxis& axis : input.lengths) used.set(axis.length);
  }
  return used;
}

Footprint Contract::footprint() const {
  Footprint footprint;
  for (const InputLayout& input : inputs) {
    if (input.kind != Kind::dense) continue;
    Footprint::Input& term = footprint.inputs.emplace_back();
    for (std::size_t axis = 0; axis < input.spec.axes.size(); ++axis) {
      const Axis& declared = input.spec.axes[axis];
      if (axis != input.batch_axis && !declared.variable()) term.fixed_elements *= declared.size;
    }
    for (const LengthAxis& axis : input.lengths) term.lengths.push_back(axis.length);
  }
  return footprint;
}

Contract unbatched(const Signature& signature) {
  Contract contract;
  for (const TensorSpec& spec : signature.inputs) contract.inputs.emplace_back().spec = spec;
  for (const TensorSpec& spec : signature.outputs) contract.outputs.emplace_back().spec = spec;
  return contract;
}

Result<std::size_t> find_input(const Contract& contract, std::string_view name) {
  return find_tensor(contract.inputs, "input", name);
}

Result<std::size_t> find_output(const Contract& contract, std::string_view name) {
  return find_tensor(contract.outputs, "output", name);
}

}  // namespace weir
