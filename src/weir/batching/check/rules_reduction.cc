// Operators that work along the axes that they name, and keep the others apart.

#include <algorithm>
#include <array>
#include <numeric>

#include "weir/batching/check/rules.h"

namespace weir::trace {
namespace {

// Whether the padding along `dim` leaves the node's result as it is.
bool neutral_to(Step& step, const Traced& operand, const Dim& dim) {
  const std::string& op = step.node.op_type;
  if (!dim.filler) return false;
  const double filler = *dim.filler;
  if (among(op, "ReduceSum ReduceSumSquare ReduceL1 ReduceL2 ReduceLogSum GlobalLpPool")) {
    return filler == 0;
  }
  if (among(op, "ReduceMax GlobalMaxPool")) return filler <= operand.least || step.hidden(dim);
  if (op == "ReduceMin") return operand.boolean ? filler == 1 : step.hidden(dim, -1);
  if (op == "ReduceProd") return filler == 1;
  if (!dim.whole()) return false;
  if (op == "ArgMin") return step.hidden(dim, -1);
  // In a tie the first position wins, and that is a real one.
  const bool first = step.node.attribute("select_last_index", 0) == 0;
  if (op == "ArgMax" && first && filler <= operand.least) return true;
  return among(op, "ArgMax ReduceLogSumExp") && step.hidden(dim);
}

Integers axes_from(std::size_t first, std::size_t rank) {
  Integers axes(rank - std::min(first, rank));
  std::ranges::iota(axes, static_cast<std::int64_t>(first));
  return axes;
}

void reduce_over(Step& step, const Integers& axes, bool keep) {
  const Traced& from = step.data(0);
  const std::string& op = step.node.op_type;
  Dims dims;
  Role role = Role::none;
  for (std::size_t i = 0; i < from.rank(); ++i) {
    const Dim& dim = from.shape()[i];
    if (std::ranges::none_of(axes, [&](auto axis) { return axis_in(from.rank(), axis) == i; })) {
      dims.push_back(dim.bare());
      continue;
    }
    // No padding is neutral to a mean, which counts it.
    require(!dim.lane || !among(op, "ReduceMean GlobalAveragePool"), "reduces over");
    step.cross(dim, neutral_to(step, from, dim), "reduces over");
    if (dim.whole() && axes.size() == 1) {
      if (op == "ReduceSum" && from.role == Role::mask) role = Role::length;
      if (op.starts_with("Arg")) role = Role::position;
    }
    if (keep) dims.push_back({1});
  }
  Traced result{
      .dims = dims, .boolean = from.boolean && among(op, "ReduceMax ReduceMin"), .role = role};
  if (op == "ReduceProd" && from.content && product(dims) == 1) {
    result.content = Sizes{std::ranges::fold_left(*from.content, Size(1), std::multiplies())};
    result.floating = from.floating;
  }
  step.give(std::move(result));
}

void reduce(Step& step) {
  Integers axes = step.list("axes", 1).value_or(Integers());
  if (axes.empty() && step.node.attribute("noop_with_empty_axes", 0) == 0) {
    axes = axes_from(0, step.data(0).rank());
  }
  reduce_over(step, axes, step.node.attribute("keepdims", 1) != 0);
}

void choose(Step& step) {
  reduce_over(step, {step.node.attribute("axis", 0)}, step.node.attribute("keepdims", 1) != 0);
}

void pool_globally(Step& step) {
  require(step.node.attribute("channels_last", 0) == 0);
  reduce_over(step, axes_from(2, step.data(0).rank()), true);
}

void softmax(Step& step) {
  const Dims& before = step.data(0).shape();
  const bool flattens = step.node.opset < 13;
  const std::size_t axis = step.axis(flattens ? 1 : -1);
  Dims dims = bare(before);
  for (std::size_t i = axis; i < (flattens ? dims.size() : axis + 1); ++i) {
    const bool masked = step.hidden(before[i]);
    step.cross(before[i], masked);
    if (masked) dims[i].filler = step.node.op_type == "LogSoftmax" ? -kInfinity : 0;
  }
  step.give(std::move(dims));
}

void normalize_layer(Step& step) {
  Dims dims = bare(step.data(0).shape());
  const std::size_t axis = step.axis(-1);
  require_clear(std::span(dims).subspan(axis));
  Dims statistics = dims;
  std::fill(statistics.begin() + static_cast<std::ptrdiff_t>(axis), statistics.end(), Dim{1});
  for (const std::size_t input : {1UZ, 2UZ}) {
    if (step.has(input)) dims = broadcast(dims, step.data(input).shape());
  }
  step.give(std::move(dims));
  step.give(statistics, 1);
  step.give(statistics, 2);
}

void add_and_normalize(Step& step) {
  const Dims dims = broadcast(step.data(0).shape(), step.data(1).shape());
  require(!dims.empty() && !dims.back().lane, kWorksAcross);
  step.give(dims);
  step.give(dims, 3);
}

void keep_shape_across(Step& step, const Integers& axes) {
  const Dims dims = bare(step.data(0).shape());
  for (const std::int64_t axis : axes) {
    require(!dims[axis_in(dims.size(), axis)].lane, kWorksAcross);
  }
  step.give(dims);
}

void normalize_along(Step& step) { keep_shape_across(step, {step.node.attribute("axis", -1)}); }
void normalize_channels(Step& step) { keep_shape_across(step, {1}); }
void normalize_sample(Step& step) { keep_shape_across(step, axes_from(1, step.data(0).rank())); }
void standardize(Step& step) {
  keep_shape_across(step, step.list("axes", 1).value_or(Integers{0, 2, 3}));
}

// Padding comes last, so it reaches no real position unless the sum runs backwards.
void accumulate(Step& step) {
  const Dims& dims = step.data(0).shape();
  const Dim& dim = dims[axis_in(dims.size(), step.list("axis", 1).value_or(Integers()).at(0))];
  const bool nothing = dim.filler == (step.node.op_type == "CumSum" ? 0.0 : 1.0);
  step.cross(dim, dim.whole() && (step.node.attribute("reverse", 0) == 0 || nothing));
  step.give(bare(dims));
}

void top_k(Step& step) {
  Dims dims = bare(step.data(0).shape());
  Dim& dim = dims[step.axis(-1)];
  require(!dim.lane, kWorksAcross);
  dim = {step.has(1) ? step.sizes(1).at(0) : Size(step.node.attribute("k", 1))};
  step.give(dims);
  step.give(dims, 1);
}

void determinant(Step& step) {
  const std::size_t rank = step.data(0).rank();
  require(rank >= 2);
  require_clear(std::span(step.data(0).shape()).last(2));
  reduce_over(step, {-2, -1}, false);
}

}  // namespace

std::span<const RuleFor> reduction_rules() {
  static constexpr auto kRules = std::to_array<RuleFor>({
      {"ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd "
       "ReduceSum ReduceSumSquare",
       reduce},
      {"ArgMax ArgMin", choose},
      {"GlobalAveragePool GlobalLpPool GlobalMaxPool", pool_globally},
      {"QLinearGlobalAveragePool", pool_globally, kMicrosoft},
      {"Hardmax LogSoftmax Softmax", softmax},
      {"LayerNormalization RMSNormalization SimplifiedLayerNormalization", normalize_layer},
      {"SkipLayerNormalization SkipSimplifiedLayerNormalization", add_and_normalize, kMicrosoft},
      {"LpNormalization", normalize_along},
      {"LRN", normalize_channels},
      {"GroupNormalization InstanceNormalization", normalize_sample},
      {"MeanVarianceNormalization", standardize},
      {"CumProd CumSum", accumulate},
      {"TopK", top_k},
      {"Det", determinant},
  });
  return kRules;
}

}  // namespace weir::trace
