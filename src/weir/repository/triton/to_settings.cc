#include "weir/repository/triton/to_settings.h"

#include <algorithm>

namespace weir::triton {
namespace {

// Weir packs a ragged input by one tensor of offsets, and works out nothing else for a batch.
bool packs(const Config& config) {
  const auto cut_once = [&](const Declared& input) {
    return std::ranges::count(config.batch_inputs, input.name, &BatchInput::source) ==
           (input.ragged ? 1 : 0);
  };
  const auto is_offsets = [](const BatchInput& input) { return lod_form(input.kind).has_value(); };
  return std::ranges::all_of(config.inputs, cut_once) &&
         std::ranges::all_of(config.batch_inputs, is_offsets);
}

void hint_packing(const Config& config, Hints& hints) {
  for (const BatchInput& offsets : config.batch_inputs) {
    hints.inputs[offsets.source].offsets = offsets.name;
    hints.inputs[offsets.name].form = lod_form(offsets.kind);
    for (const Declared& output : config.outputs) {
      if (output.shaped_like == offsets.source) hints.outputs[output.name].offsets = offsets.name;
    }
  }
}

// Each request then reaches the model as it came, with batch inputs of its own.
void hint_no_batching(const Config& config, Hints& hints) {
  for (const BatchInput& input : config.batch_inputs) hints.inputs[input.name].kind = Kind::shared;
  for (const Declared& input : config.inputs) {
    if (!input.optional) hints.inputs[input.name].kind = Kind::shared;
  }
}

void declare_tensors(const Config& config, Declarations& declared) {
  for (const Declared& input : config.inputs) {
    declare(declared.inputs, {input.name, input.dtype, input.model_shape()});
  }
  for (const BatchInput& input : config.batch_inputs) {
    const std::size_t rank = input.kind == BatchInput::Kind::shapes ? 2 : 1;
    declare(declared.inputs, {input.name, input.dtype, Shape(rank, kVariable)});
  }
  for (const Declared& output : config.outputs) {
    declare(declared.outputs, {output.name, output.dtype, output.model_shape()});
  }
}

}  // namespace

std::optional<LodForm> lod_form(BatchInput::Kind kind) {
  if (kind == BatchInput::Kind::counts) return LodForm::counts;
  if (kind == BatchInput::Kind::ends) return LodForm::ends;
  if (kind == BatchInput::Kind::offsets) return LodForm::offsets;
  return std::nullopt;
}

Settings to_settings(const Config& config, Settings defaults) {
  const Scheduling& scheduling = config.scheduling;
  if (config.max_batch > 0) defaults.max_batch = std::min(config.max_batch, kMaxBatchLimit);
  if (scheduling.workers) defaults.workers = scheduling.workers;
  // --device wins, so that a repository made for GPUs can be tried without one.
  if (!defaults.devices && !scheduling.gpus.empty()) defaults.devices = scheduling.gpus;
  defaults.max_delay = scheduling.max_delay.value_or(defaults.max_delay);
  defaults.max_queue = scheduling.max_queue.value_or(defaults.max_queue);

  declare_tensors(config, defaults.declared);
  Hints& hints = defaults.hints;
  hints.batches = hints.batches || config.max_batch > 0;
  for (const Declared& input : config.inputs) hints.only_shapes[input.name] = input.model_shape();
  packs(config) ? hint_packing(config, hints) : hint_no_batching(config, hints);
  if (!hints.inputs.empty()) hints.origin = "config.pbtxt or weir.yaml";
  return defaults;
}

}  // namespace weir::triton
