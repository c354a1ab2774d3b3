#include "weir/repository/triton/config.h"

#include <algorithm>

#include "weir/base/file.h"
#include "weir/repository/triton/names.h"

namespace weir::triton {
namespace {

// Weir packs a ragged input by one tensor of offsets, and works out nothing else for a batch.
bool packs(const Config& config) {
  const auto cut_once = [&](const DeclaredPort& input) {
    return std::ranges::count(config.interface.derived_inputs, input.name, &DerivedInput::source) ==
           (input.flat ? 1 : 0);
  };
  const auto is_offsets = [](const DerivedInput& input) { return input.lod_form().has_value(); };
  return std::ranges::all_of(config.interface.inputs, cut_once) &&
         std::ranges::all_of(config.interface.derived_inputs, is_offsets);
}

void hint_packing(const Config& config, Hints& hints) {
  for (const DerivedInput& offsets : config.interface.derived_inputs) {
    hints.inputs[offsets.source].offsets = offsets.name;
    hints.inputs[offsets.name].form = offsets.lod_form();
    for (const DeclaredPort& output : config.interface.outputs) {
      if (output.shaped_like == offsets.source) hints.outputs[output.name].offsets = offsets.name;
    }
  }
}

// Each request then reaches the model as it came, with batch inputs of its own.
void hint_no_batching(const Config& config, Hints& hints) {
  for (const DerivedInput& input : config.interface.derived_inputs) {
    hints.inputs[input.name].kind = Kind::shared;
  }
  for (const DeclaredPort& input : config.interface.inputs) {
    if (!input.optional) hints.inputs[input.name].kind = Kind::shared;
  }
}

void declare_tensors(const Config& config, Declarations& declared) {
  for (const DeclaredPort& input : config.interface.inputs) {
    declare(declared.inputs, {input.name, input.dtype, input.model_shape()});
  }
  for (const DerivedInput& input : config.interface.derived_inputs) {
    const std::size_t rank = input.kind == DerivedInput::Kind::shapes ? 2 : 1;
    declare(declared.inputs, {input.name, input.dtype, Shape(rank, kVariable)});
  }
  for (const DeclaredPort& output : config.interface.outputs) {
    declare(declared.outputs, {output.name, output.dtype, output.model_shape()});
  }
}

Status add_labels(Interface& interface) {
  for (DeclaredPort& output : interface.outputs) {
    if (!output.labels_file) continue;
    const std::filesystem::path folder = output.labels_file->parent_path();
    const auto file = find_file({&folder, 1}, output.labels_file->filename());
    WEIR_LET_IN(output.where, output.labels, read_labels(file.value_or(*output.labels_file)));
  }
  return {};
}

}  // namespace

Result<Settings> to_settings(const Config& config, Settings defaults) {
  const Scheduling& scheduling = config.scheduling;
  if (config.max_batch > 0) defaults.max_batch = std::min(config.max_batch, kMaxBatchLimit);
  if (scheduling.workers) defaults.workers = scheduling.workers;
  // --device wins, so that a repository made for GPUs can be tried without one.
  if (!defaults.devices && !scheduling.gpus.empty()) defaults.devices = scheduling.gpus;
  defaults.max_delay = scheduling.max_delay.value_or(defaults.max_delay);
  defaults.max_queue = scheduling.max_queue.value_or(defaults.max_queue);
  if (scheduling.requests.priority) defaults.requests.priority = scheduling.requests.priority;
  if (scheduling.requests.timeout) defaults.requests.timeout = scheduling.requests.timeout;
  if (config.sequences.enabled) defaults.sequences = config.sequences;
  defaults.steps = config.steps;
  defaults.warmups = config.warmups;
  defaults.interface = config.interface;
  WEIR_TRY(add_labels(defaults.interface));

  declare_tensors(config, defaults.declared);
  Hints& hints = defaults.hints;
  hints.batches = hints.batches || config.max_batch > 0;
  for (const DeclaredPort& input : config.interface.inputs) {
    hints.only_shapes[input.name] = input.model_shape();
  }
  packs(config) ? hint_packing(config, hints) : hint_no_batching(config, hints);
  if (!hints.inputs.empty()) hints.origin = "config.pbtxt or weir.yaml";
  return defaults;
}

}  // namespace weir::triton
