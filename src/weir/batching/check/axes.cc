#include "weir/batching/check/axes.h"

#include <algorithm>
#include <map>
#include <optional>
#include <ranges>

#include "weir/batching/check/mixing.h"
#include "weir/batching/check/walk.h"

namespace weir {
namespace {

using Factors = std::vector<AxisFactor>;
using FactorKind = AxisFactor::Kind;

AxisFactor factor_of(const trace::Size& size, const trace::Pass& pass) {
  if (const auto number = size.number()) return {FactorKind::fixed, *number};
  const auto length = std::ranges::find(pass.lengths, size);
  if (length == pass.lengths.end()) return {};
  return {FactorKind::length, length - pass.lengths.begin()};
}

bool describes_batch(const trace::Traced& value) {
  const auto varies = [](const trace::Size& size) { return !size.number(); };
  const auto counts = [&](const trace::Dim& dim) {
    return varies(dim.step) || (dim.lane && dim.step != 0);
  };
  if (value.content) return std::ranges::any_of(*value.content, varies);
  if (!value.origin) return !value.columns.empty();
  return varies(*value.origin) || std::ranges::any_of(value.shape(), counts);
}

std::optional<ValueAxes> traced_axes(const trace::Traced& value, const trace::Pass& pass) {
  ValueAxes found{.mixed = value.fault.has_value()};
  for (const trace::Dim& dim : value.shape()) {
    Factors& factors = found.axes.emplace_back();
    if (!dim.lane) {
      factors = {factor_of(dim.size, pass)};
      continue;
    }
    const auto outer = dim.size.over(dim.lane->count * dim.lane->inner);
    if (!outer || dim.lane->count != pass.counts.front()) return std::nullopt;
    if (*outer != 1) factors.push_back(factor_of(*outer, pass));
    factors.push_back({FactorKind::batch});
    if (dim.lane->inner != 1) factors.push_back(factor_of(dim.lane->inner, pass));
  }
  return found;
}

ValueAxes declared_axes(const Layout& layout) {
  ValueAxes found;
  for (const Axis& axis : layout.spec.axes) {
    found.axes.push_back(
        {axis.variable() ? AxisFactor() : AxisFactor{FactorKind::fixed, axis.size}});
  }
  found.axes.at(layout.batch_axis) = {{FactorKind::batch}};
  for (const auto [axis, length] : layout.lengths) {
    found.axes.at(axis) = {{FactorKind::length, static_cast<std::int64_t>(length)}};
  }
  return found;
}

// Past an operator that Weir doesn't know, a file may still name its axes as it does the inputs'.
std::optional<ValueAxes> named_axes(const std::vector<Axis>& axes,
                                    const std::map<std::string, Factors>& meanings) {
  ValueAxes found{.mixed = true};
  for (const Axis& axis : axes) {
    if (axis.variable() && !meanings.contains(axis.name)) return std::nullopt;
    found.axes.push_back(axis.variable() ? meanings.at(axis.name)
                                         : Factors{{FactorKind::fixed, axis.size}});
  }
  return found;
}

}  // namespace

std::unordered_map<std::string, ValueAxes> find_axes(const Graph& graph, const Contract& contract) {
  std::unordered_map<std::string, ValueAxes> found;
  std::map<std::string, Factors> meanings;
  const auto declare = [&](const Layout& layout) {
    if (layout.kind != Kind::dense || layout.batch_axis >= layout.spec.axes.size()) return;
    const ValueAxes& declared = found[layout.spec.name] = declared_axes(layout);
    for (const auto [axis, factors] : std::views::zip(layout.spec.axes, declared.axes)) {
      if (!axis.name.empty() && !contract.fixed_samples) meanings.try_emplace(axis.name, factors);
    }
  };
  std::ranges::for_each(contract.inputs, declare);
  if (!contract.batchable()) return found;

  trace::walk(batch_pass(graph, contract), [&](trace::Pass& pass) {
    for (const auto& [name, value] : pass.values) {
      const auto& stated = graph.facts(name).axes;
      std::optional<ValueAxes> axes;
      if (value.dims && !describes_batch(value)) axes = traced_axes(value, pass);
      if (!value.dims && stated && !meanings.empty()) axes = named_axes(*stated, meanings);
      if (axes) found.try_emplace(name, *std::move(axes));
    }
    return std::optional<trace::Fault>();
  });
  // The trials have seen how these are laid out.
  std::ranges::for_each(contract.outputs, declare);
  return found;
}

}  // namespace weir
