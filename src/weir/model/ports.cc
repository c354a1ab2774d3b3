#include "weir/model/ports.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "weir/base/log.h"
#include "weir/base/text.h"

namespace weir {
namespace {

Port port_of(const Layout& layout) {
  return {.name = layout.spec.name,
          .dtype = layout.spec.dtype,
          .shape = layout.spec.shape(),
          .ranked = layout.spec.ranked,
          .ragged = layout.kind == Kind::ragged,
          .alias = layout.spec.name};
}

bool counts_samples_first(const Layout& layout) {
  return layout.kind == Kind::dense && layout.batch_axis == 0 && !layout.spec.axes.empty() &&
         layout.spec.axes[0].variable();
}

void give_aliases(std::span<const PortAlias> aliases, std::span<Port> ports,
                  std::string_view side) {
  for (const PortAlias& alias : aliases) {
    const auto port = std::ranges::find(ports, alias.name, &Port::name);
    if (port == ports.end()) {
      // Converting a model to ONNX may rename its tensors, and other clients are none the worse.
      log::warning("{}: {}", alias.where, find_port(ports, side, alias.name).error().message);
      continue;
    }
    port->alias = alias.alias;
    port->ragged = port->ragged || alias.lod;
  }
}

}  // namespace

ModelView make_view(ModelId id, std::string_view platform, const Interface& interface,
                    std::span<const InputLayout> inputs, std::span<const OutputLayout> outputs) {
  ModelView view{std::move(id)};
  view.versions = {view.version};
  view.platform = platform;
  view.batched = interface.batched.value_or(!inputs.empty() &&
                                            std::ranges::all_of(inputs, counts_samples_first) &&
                                            std::ranges::all_of(outputs, counts_samples_first));
  view.inputs.assign_range(interface.inputs);
  view.outputs.assign_range(interface.outputs);
  if (view.inputs.empty()) {
    for (const Layout& input : inputs) {
      view.inputs.emplace_back(port_of(input)).optional = input.kind == Kind::offsets;
    }
  }
  if (view.outputs.empty()) {
    std::ranges::transform(outputs, std::back_inserter(view.outputs), port_of);
  }
  if (interface.aliases) {
    give_aliases(interface.aliases->inputs, view.inputs, "input");
    give_aliases(interface.aliases->outputs, view.outputs, "output");
    view.paddle = true;
  }
  return view;
}

bool compatible(ShapeView a, ShapeView b) {
  return std::ranges::equal(a, b, [](std::int64_t one, std::int64_t other) {
    return one == kVariable || other == kVariable || one == other;
  });
}

Tensor reshape_by(const Tensor& tensor, ShapeView from, Shape to) {
  std::size_t axis = 0;
  for (std::int64_t& size : to) {
    if (size != kVariable) continue;
    while (from[axis] != kVariable) ++axis;
    size = tensor.shape()[axis++];
  }
  return tensor.reshaped(std::move(to));
}

Result<const Port*> find_port(std::span<const Port> ports, std::string_view side,
                              std::string_view name) {
  const auto found = std::ranges::find(ports, name, &Port::name);
  if (found != ports.end()) return &*found;
  return invalid("there is no {0} {1}; the {0}s are: {2}", side, quote(name),
                 comma_list(ports, [](const Port& port) { return quote(port.name); }));
}

Status check_input(const Port& port, const Value& value) {
  if (value.tensor.dtype() != port.dtype) {
    return invalid("input {}: the datatype must be {}, got {}", quote(port.name),
                   to_string(port.dtype), to_string(value.tensor.dtype()));
  }
  if (!value.lod.empty() || !port.ranked || compatible(port.shape, value.tensor.shape())) return {};
  return invalid("input {}: the shape must be {}, got {}", quote(port.name), to_string(port.shape),
                 to_string(value.tensor.shape()));
}

Status check_request(const ModelView& view, const Request& request) {
  for (const auto [at, input] : std::views::enumerate(request.inputs)) {
    WEIR_LET(const Port* port, find_port(view.inputs, "input", input.name));
    WEIR_TRY(check_input(*port, input.value));
    if (std::ranges::contains(request.inputs | std::views::take(at), input.name,
                              &NamedValue::name)) {
      return invalid("input {} is given twice", quote(input.name));
    }
  }
  for (const Port& port : view.inputs) {
    if (port.optional || std::ranges::contains(request.inputs, port.name, &NamedValue::name)) {
      continue;
    }
    return invalid("input {}: it is missing; the model needs {} of shape {}", quote(port.name),
                   to_string(port.dtype), to_string(port.shape));
  }
  for (const auto [at, name] : std::views::enumerate(request.outputs)) {
    WEIR_TRY(find_port(view.outputs, "output", name));
    if (std::ranges::contains(request.outputs | std::views::take(at), name)) {
      return invalid("output {} is asked for twice", quote(name));
    }
  }
  return {};
}

}  // namespace weir
