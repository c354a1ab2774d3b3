#include "weir/batching/check/observe.h"

#include <algorithm>
#include <optional>

#include "weir/base/text.h"
#include "weir/batching/execute/contract.h"

namespace weir {
namespace {

std::optional<std::size_t> length_named(const Contract& contract, const std::string& name) {
  for (const InputLayout& input : contract.inputs) {
    for (const auto [axis, length] : input.lengths) {
      if (!name.empty() && input.spec.axes[axis].name == name) return length;
    }
  }
  return std::nullopt;
}

bool is_batch_name(const Contract& contract, const std::string& name) {
  return !name.empty() && std::ranges::any_of(contract.inputs, [&](const InputLayout& input) {
    return input.kind == Kind::dense && input.spec.axes[input.batch_axis].name == name;
  });
}

// Whether tensor `offsets`, read as `form`, cuts `output` into the request's samples.
bool cuts(const Observation& run, std::size_t offsets, LodForm form, std::size_t output) {
  const auto lod = decode_lod(run.outputs[offsets], form, run.outputs[output].shape());
  return lod && std::ssize(*lod) == run.request.count + 1;
}

bool find_ragged_source(Contract& contract, const Observation& base, const Observation& more,
                        std::size_t output) {
  OutputLayout& layout = contract.outputs[output];
  const auto rows = [&](const Observation& run) { return run.outputs[output].shape()[0]; };
  const bool one_each = rows(base) == base.request.count && rows(more) == more.request.count;
  // An output that stayed empty shows nothing of how it would be ordered.
  if (one_each || rows(base) + rows(more) == 0) return false;

  for (std::size_t input = 0; input < contract.inputs.size(); ++input) {
    const auto follows = [&](const Observation& run) {
      return rows(run) == run.request.inputs[input].lod.back();
    };
    if (contract.inputs[input].kind != Kind::offsets || !follows(base) || !follows(more)) continue;
    layout.cut_by_input = true;
    layout.offsets = input;
    return true;
  }
  for (std::size_t other = 0; other < contract.outputs.size(); ++other) {
    if (base.outputs[other].rank() != 1 || !is_integer(base.outputs[other].dtype())) continue;
    for (const LodForm form : {LodForm::offsets, LodForm::counts, LodForm::ends, LodForm::starts}) {
      if (other == output || !cuts(base, other, form, output) || !cuts(more, other, form, output)) {
        continue;
      }
      layout.offsets = other;
      contract.outputs[other].kind = Kind::offsets;
      contract.outputs[other].form = form;
      return true;
    }
  }
  return false;
}

std::optional<std::size_t> find_batch_axis(const Contract& contract, const Observation& base,
                                           const Observation& more, std::size_t output) {
  const Shape& a = base.outputs[output].shape();
  const Shape& b = more.outputs[output].shape();
  if (contract.fixed_samples) {
    const auto found = std::ranges::find(a, *contract.fixed_samples);
    return found == a.end() ? std::nullopt : std::optional<std::size_t>(found - a.begin());
  }
  for (std::size_t axis = 0; axis < a.size(); ++axis) {
    const bool proportional = a[axis] * more.request.count == b[axis] * base.request.count;
    if (a[axis] > 0 && proportional) return axis;
  }
  return std::nullopt;
}

void find_lengths(const Contract& contract, OutputLayout& layout, const Observation& base,
                  const Observation& stretched, std::size_t output) {
  const Shape& a = base.outputs[output].shape();
  const Shape& b = stretched.outputs[output].shape();
  const Lengths before = lengths_of(contract, all_of(base.request));
  const Lengths after = lengths_of(contract, all_of(stretched.request));
  for (std::size_t length = 0; length < kMaxLengths && a.size() == b.size(); ++length) {
    if (before[length] == after[length]) continue;
    std::erase_if(layout.lengths, [&](LengthAxis declared) { return declared.length == length; });
    for (std::size_t axis = 0; axis < a.size(); ++axis) {
      if (axis == layout.batch_axis || a[axis] == b[axis]) continue;
      layout.sequence = layout.sequence || axis == layout.sequence_axis();
      if (a[axis] == before[length] && b[axis] == after[length]) {
        layout.lengths.push_back({axis, length});
      }
    }
  }
}

}  // namespace

bool declare_outputs(Contract& contract) {
  bool certain = !contract.packed();
  for (OutputLayout& layout : contract.outputs) {
    const std::vector<Axis>& axes = layout.spec.axes;
    const auto batch =
        std::ranges::find_if(axes, [&](auto& axis) { return is_batch_name(contract, axis.name); });
    layout.kind = layout.spec.ranked && axes.empty() ? Kind::shared : Kind::dense;
    layout.batch_axis = batch == axes.end() ? 0 : static_cast<std::size_t>(batch - axes.begin());
    certain = certain && batch != axes.end();
    for (std::size_t axis = 0; axis < axes.size(); ++axis) {
      if (axis == layout.batch_axis || !axes[axis].variable()) continue;
      const auto length = length_named(contract, axes[axis].name);
      certain = certain && length;
      if (!length) continue;
      layout.lengths.push_back({axis, *length});
      layout.sequence = layout.sequence || axis == layout.sequence_axis();
    }
  }
  return certain;
}

void observe_outputs(Contract& contract, const Observation& base, const Observation& more,
                     std::span<const Observation> stretched) {
  std::vector<std::size_t> comparable;
  for (std::size_t output = 0; output < contract.outputs.size(); ++output) {
    contract.outputs[output].kind = Kind::shared;
    const std::size_t rank = base.outputs[output].rank();
    if (rank > 0 && rank == more.outputs[output].rank()) comparable.push_back(output);
  }
  for (const std::size_t output : comparable) {
    OutputLayout& layout = contract.outputs[output];
    if (layout.kind == Kind::shared && find_ragged_source(contract, base, more, output)) {
      layout.kind = Kind::ragged;
    }
  }
  for (const std::size_t output : comparable) {
    OutputLayout& layout = contract.outputs[output];
    const auto axis = find_batch_axis(contract, base, more, output);
    if (layout.kind != Kind::shared || !axis) continue;
    layout.kind = Kind::dense;
    layout.batch_axis = *axis;
    for (const Observation& run : stretched) find_lengths(contract, layout, base, run, output);
  }
}

Status impose_output_hints(Contract& contract, const Hints& hints) {
  for (OutputLayout& layout : contract.outputs) {
    const OutputHints hint = hints.output(layout.spec.name);
    if (hint.batch_axis) layout.kind = Kind::dense;
    layout.kind = hint.kind.value_or(layout.kind);
    layout.batch_axis = hint.batch_axis.value_or(layout.batch_axis);
    layout.form = hint.form.value_or(layout.form);
    if (!hint.trim) continue;
    layout.lengths.clear();
    const std::size_t last = std::max(contract.lengths().count(), 1UZ) - 1;
    for (const std::size_t axis : *hint.trim) {
      layout.lengths.push_back({axis, std::min(layout.lengths.size(), last)});
    }
    layout.sequence = std::ranges::contains(*hint.trim, layout.sequence_axis());
  }
  for (OutputLayout& layout : contract.outputs) {
    const auto name = hints.output(layout.spec.name).offsets;
    if (!name) continue;
    const auto output = find_output(contract, *name);
    layout.kind = Kind::ragged;
    layout.cut_by_input = !output;
    WEIR_LET(layout.offsets, output ? output : find_input(contract, *name));
    if (output) {
      contract.outputs[*output].kind = Kind::offsets;
    } else if (contract.inputs[layout.offsets].kind != Kind::offsets) {
      return invalid("weir.yaml cuts output {} by {}, but no input takes its offsets from there",
                     quote(layout.spec.name), quote(*name));
    }
  }
  return {};
}

}  // namespace weir
