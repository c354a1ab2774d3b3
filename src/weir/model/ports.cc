#include "weir/model/ports.h"

#include <algorithm>
#include <utility>

#include "weir/base/file.h"
#include "weir/base/log.h"
#include "weir/base/text.h"
#include "weir/repository/triton/full_config.h"
#include "weir/repository/triton/names.h"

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

Result<std::vector<Port>> declared_ports(std::span<const triton::Declared> tensors) {
  std::vector<Port> ports;
  for (const triton::Declared& tensor : tensors) {
    ports.push_back({.name = tensor.name,
                     .dtype = tensor.dtype,
                     .shape = tensor.shape,
                     .optional = tensor.optional,
                     .alias = tensor.name});
    if (!tensor.labels) continue;
    const std::filesystem::path folder = tensor.labels->parent_path();
    const auto file = find_file({&folder, 1}, tensor.labels->filename());
    auto labels = triton::read_labels(file.value_or(*tensor.labels));
    if (!labels) return std::unexpected(labels.error().within(tensor.where));
    ports.back().labels = *std::move(labels);
  }
  return ports;
}

bool counts_samples_first(const Layout& layout) {
  return layout.kind == Kind::dense && layout.batch_axis == 0 && !layout.spec.axes.empty() &&
         layout.spec.axes[0].variable();
}

bool has_batch_axis(const ModelFacts& facts, const triton::Config* config) {
  if (config != nullptr &&
      (config->max_batch > 0 || !config->inputs.empty() || !config->outputs.empty())) {
    return config->max_batch > 0;
  }
  return !facts.inputs.empty() && std::ranges::all_of(facts.inputs, counts_samples_first) &&
         std::ranges::all_of(facts.contract.outputs, counts_samples_first);
}

void give_aliases(std::span<const triton::Alias> aliases, std::span<Port> ports,
                  std::string_view side) {
  for (const triton::Alias& alias : aliases) {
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

Result<ModelView> make_view(const ModelFacts& facts, const triton::Config* config,
                            std::span<const std::filesystem::path> folders) {
  ModelView view{.name = facts.id.name,
                 .version = facts.id.version,
                 .versions = {facts.id.version},
                 .platform = facts.platform,
                 .batched = has_batch_axis(facts, config)};
  if (config != nullptr) {
    WEIR_LET(view.inputs, declared_ports(config->inputs));
    WEIR_LET(view.outputs, declared_ports(config->outputs));
  }
  if (view.inputs.empty()) {
    for (const Layout& input : facts.inputs) {
      view.inputs.push_back(port_of(input));
      view.inputs.back().optional = input.kind == Kind::offsets;
    }
  }
  if (view.outputs.empty()) {
    for (const Layout& output : facts.contract.outputs) view.outputs.push_back(port_of(output));
  }
  if (const auto file = find_file(folders, "serving_server_conf.prototxt")) {
    WEIR_LET(const triton::Aliases aliases, triton::read_aliases(*file));
    give_aliases(aliases.inputs, view.inputs, "input");
    give_aliases(aliases.outputs, view.outputs, "output");
    view.paddle = true;
  }
  view.config = full_config(view, facts, config);
  return view;
}

bool compatible(ShapeView a, ShapeView b) {
  return std::ranges::equal(a, b, [](std::int64_t one, std::int64_t other) {
    return one == kVariable || other == kVariable || one == other;
  });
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
  if (!value.lod.empty() || compatible(port.shape, value.tensor.shape())) return {};
  return invalid("input {}: the shape must be {}, got {}", quote(port.name), to_string(port.shape),
                 to_string(value.tensor.shape()));
}

}  // namespace weir
