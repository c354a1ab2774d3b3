#include "weir/batching/check/mixing.h"

#include <algorithm>
#include <format>

#include "weir/base/text.h"
#include "weir/batching/check/walk.h"

namespace weir {
namespace {

using trace::Dim;
using trace::Dims;
using trace::Fault;
using trace::Lane;
using trace::Pass;
using trace::Size;
using trace::Traced;

Size rows_cut_by(std::size_t offsets) { return Size::rows(std::format("rows {}", offsets)); }

// A pass whose inputs have their shapes. `samples` is the size of the batch axis.
Pass start_pass(const Graph& graph, const Contract& contract, const Size& samples,
                std::optional<std::size_t> padded) {
  Pass pass{.graph = &graph, .padding = padded.has_value()};
  for (std::size_t length = 0; length < contract.lengths().count(); ++length) {
    const std::string name = std::format("length {}", length);
    pass.lengths.push_back(length == padded ? Size::count(name) : Size::extent(name));
  }
  pass.counts = {padded ? pass.lengths[*padded] : samples};
  for (const InputLayout& input : contract.inputs) {
    Dims dims;
    for (const Axis& axis : input.spec.axes) {
      dims.push_back({axis.variable()
                          ? Size::extent(std::format("{} {}", input.spec.name, dims.size()))
                          : Size(axis.size)});
    }
    if (input.kind == Kind::dense) dims[input.batch_axis].size = samples;
    for (const auto [axis, length] : input.lengths) dims[axis].size = pass.lengths[length];
    pass.values[input.spec.name] = {.dims = dims, .boolean = input.spec.dtype == DType::boolean};
  }
  return pass;
}

Dim& input_axis(Pass& pass, const InputLayout& input, std::size_t axis) {
  std::optional<Dims>& dims = pass.values[input.spec.name].dims;
  return (dims ? *dims : dims.emplace()).at(axis);
}

Fault misplaced(const OutputLayout& output) {
  return {nullptr, std::format("output {} can't be cut along", quote(output.spec.name))};
}

// The axes of a value that hold the followed one.
std::vector<std::size_t> lanes_of(const Traced& value) {
  std::vector<std::size_t> axes;
  for (std::size_t i = 0; value.dims && i < value.dims->size(); ++i) {
    if ((*value.dims)[i].lane) axes.push_back(i);
  }
  return axes;
}

// Whether cutting `value` as `output` says gives each sample its own part.
bool cut_by_sample(const OutputLayout& output, const Traced& value, const Size& samples) {
  const std::vector<std::size_t> lanes = lanes_of(value);
  if (output.kind == Kind::shared) return lanes.empty();
  const std::size_t axis = output.kind == Kind::dense ? output.batch_axis : 0;
  if (!value.dims || axis >= value.dims->size()) return false;
  const Dim& dim = (*value.dims)[axis];
  if (!dim.lane) return lanes.empty() && dim.even && dim.size == samples;
  if (dim.size != dim.lane->count * dim.lane->inner) return false;
  if (output.kind == Kind::dense) return dim.lane->count == samples;
  return !output.cut_by_input || dim.size == rows_cut_by(output.offsets);
}

GraphFinding follow(const Pass& start, const Contract& contract,
                    const std::function<bool(const OutputLayout&, const Traced&)>& fits) {
  GraphFinding finding;
  const auto fault = trace::walk(start, [&](Pass& pass) -> std::optional<Fault> {
    finding.on_trust = finding.on_trust || pass.on_trust;
    if (pass.by_score) {
      finding.mask_depth = std::min(finding.mask_depth.value_or(trace::kInfinity), pass.mask_depth);
    }
    for (const auto [length, rows] : pass.positions) {
      std::int64_t& most = finding.positions.try_emplace(length, rows).first->second;
      most = std::min(most, rows);
    }
    for (const OutputLayout& output : contract.outputs) {
      const Traced& value = pass.value(output.spec.name);
      // Offsets count across the batch by design. Weir checks them, and writes each reply's anew.
      if (output.kind == Kind::offsets && output.form != LodForm::counts) continue;
      if (value.fault) return value.fault;
      if (!fits(output, value)) return misplaced(output);
    }
    return std::nullopt;
  });
  if (!fault) return finding;
  finding.mixer = {
      std::format("{} the {} axis", fault->action, start.padding ? "padded" : "batch")};
  if (const Node* node = fault->node) {
    finding.mixer = {
        std::format("{} node {} {}", node->op_type, quote(node->label()), finding.mixer->what),
        node->label()};
  }
  return finding;
}

}  // namespace

trace::Pass batch_pass(const Graph& graph, const Contract& contract) {
  const Size samples =
      contract.fixed_samples ? Size(*contract.fixed_samples) : Size::count("batch");
  Pass start = start_pass(graph, contract, samples, std::nullopt);
  const Dim batch{samples, Lane{samples}};
  for (const InputLayout& input : contract.inputs) {
    if (input.kind == Kind::dense) input_axis(start, input, input.batch_axis) = batch;
    if (input.kind == Kind::ragged) {
      start.counts.push_back(rows_cut_by(input.offsets));
      input_axis(start, input, 0) = {start.counts.back(), Lane{start.counts.back()}};
    }
    if (input.kind != Kind::offsets) continue;
    Traced& offsets = start.values[input.spec.name] = {Dims{batch}};
    if (input.form == LodForm::counts) continue;
    offsets = {.fault = Fault{nullptr, std::format("Weir can't follow how the offsets {} divide",
                                                   quote(input.spec.name))},
               .partial = trace::Partial{trace::Partial::Stage::bounds, {batch}}};
  }
  return start;
}

GraphFinding follow_batch(const Graph& graph, const Contract& contract) {
  const Pass start = batch_pass(graph, contract);
  const Size samples = start.counts.front();
  return follow(start, contract, [&](OutputLayout output, const Traced& value) {
    if (output.kind == Kind::offsets) output = {{.kind = Kind::dense}};
    return cut_by_sample(output, value, samples);
  });
}

GraphFinding follow_padding(const Graph& graph, const Contract& contract, const Hints& hints,
                            std::size_t length) {
  const Size samples =
      contract.fixed_samples ? Size(*contract.fixed_samples) : Size::extent("batch");
  Pass start = start_pass(graph, contract, samples, length);
  const Size count = start.lengths[length];
  for (const InputLayout& input : contract.inputs) {
    Traced& value = start.values[input.spec.name];
    if (input.meaning == Meaning::length && length == 0) value.role = trace::Role::length;
    for (const LengthAxis& axis : input.lengths) {
      if (axis.length != length) continue;
      Dim& dim = input_axis(start, input, axis.axis) = {count, Lane{count}};
      if (input.spec.dtype != DType::bytes) dim.filler = input.padding;
      value.declared = hints.input(input.spec.name).padding.has_value();
      if (input.meaning != Meaning::mask) continue;
      value.switching = true;
      value.least = std::min(input.padding, input.unmasked());
      if (input.padding == 0 && input.spec.axes.size() == 2) value.role = trace::Role::mask;
    }
  }
  return follow(start, contract, [&](const OutputLayout& output, const Traced& value) {
    std::vector<std::size_t> trimmed;
    for (const LengthAxis& axis : output.lengths) {
      if (axis.length == length && output.kind == Kind::dense) trimmed.push_back(axis.axis);
    }
    std::ranges::sort(trimmed);
    return trimmed == lanes_of(value) &&
           std::ranges::all_of(trimmed, [&](auto axis) { return value.shape()[axis].whole(); });
  });
}

}  // namespace weir
