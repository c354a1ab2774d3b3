// Operators that read shapes, make tensors of a shape, or move elements without changing them.

#include <algorithm>
#include <array>
#include <numeric>

#include "weir/batching/check/rules.h"

namespace weir::trace {
namespace {

void shape(Step& step) {
  const Dims& dims = step.look(0).shape();
  const std::int64_t rank = std::ssize(dims);
  const auto bound = [&](std::string_view key, std::int64_t otherwise) {
    const std::int64_t given = step.node.attribute(key, otherwise);
    return static_cast<std::size_t>(
        std::clamp<std::int64_t>(given < 0 ? given + rank : given, 0, rank));
  };
  Sizes sizes;
  for (std::size_t i = bound("start", 0); i < bound("end", rank); ++i) {
    sizes.push_back(dims[i].size);
  }
  step.give({.dims = Dims{{std::ssize(sizes)}}, .content = sizes});
}

void size(Step& step) {
  step.give({.dims = Dims(), .content = Sizes{product(step.look(0).shape())}});
}

void constant_of_shape(Step& step) {
  const auto real = step.node.reals.find("value");
  const bool whole = step.node.attributes.contains("value");
  Traced value{.dims = Dims(), .floating = !whole};
  value.boolean = step.pass.graph->facts(step.node.outputs.at(0)).dtype == DType::boolean;
  for (const Size& each : step.sizes(0)) value.dims->push_back(step.spread(each));
  if (real != step.node.reals.end()) value.uniform = real->second.at(0);
  if (whole) {
    const std::int64_t number = step.node.attribute("value", 0);
    value.uniform = static_cast<double>(number);
    value.content = view_of({.content = Sizes{number}}, *value.dims, Integers(value.dims->size()));
  }
  step.give(std::move(value));
}

void range(Step& step) {
  const Size start = step.sizes(0).at(0);
  const Size span = step.sizes(1).at(0) - start;
  const Size delta = step.sizes(2).at(0);
  const bool rising = delta.number() > 0 && span.at_least(0);
  Dim dim = step.spread(rising ? quotient(span + delta - 1, delta)
                               : Size::result_of("Range", {span, delta}));
  dim.even = false;
  dim.step = delta;
  Traced ramp{.dims = Dims{dim}, .origin = start, .floating = step.look(0).floating};
  if (rising && start.at_least(0)) ramp.least = 0;
  if (const auto count = dim.size.number(); count && *count <= kMaxContent) {
    ramp.content.emplace();
    for (std::int64_t i = 0; i < *count; ++i) ramp.content->push_back(start + (delta * i));
  }
  step.give(std::move(ramp));
}

void expand(Step& step) {
  const Traced& from = step.data(0);
  const Sizes sizes = step.sizes(1);
  Dims dims = from.shape();
  if (sizes.size() > dims.size()) dims.insert(dims.begin(), sizes.size() - dims.size(), Dim{1});
  bool ramp = true;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    Dim& dim = dims[dims.size() - sizes.size() + i];
    if (sizes[i] == 1 || sizes[i] == dim.size) continue;
    const Size rise = dim.step;
    dim = meet(dim, step.spread(sizes[i]));
    // A ramp of unknown size may have had one element.
    ramp = ramp && rise == 0;
  }
  Traced result = from.moved(dims);
  if (ramp) result.origin = from.origin;
  result.content = view_of(from, dims, strides_of(from.shape(), dims.size()));
  step.give(std::move(result));
}

void tile(Step& step) {
  const Traced& from = step.data(0);
  const Sizes repeats = step.sizes(1);
  Dims dims = from.shape();
  require(repeats.size() == dims.size());
  for (std::size_t i = 0; i < dims.size(); ++i) {
    if (repeats[i] == 1) continue;
    const Dim copies = step.spread(repeats[i]);
    Dim& dim = dims[i];
    if (copies.lane) {
      require(!dim.lane, "repeats each position along");
      dim.lane = {copies.lane->count, copies.lane->inner * dim.size};
    }
    dim.even = dim.even || dim.size == 1;
    dim.size = dim.size * copies.size;
  }
  step.give(from.moved(std::move(dims)));
}

// The size that -1 stands for.
Size remainder(const Dims& from, const Sizes& others) {
  Size all = product(from);
  Size known = std::ranges::fold_left(others, Size(1), std::multiplies());
  for (const Dim& dim : from) {
    const Size shared = dim.lane ? dim.lane->count : dim.size;
    const auto above = all.over(shared);
    const auto below = known.over(shared);
    if (!above || !below) continue;
    all = *above;
    known = *below;
  }
  return quotient(all, known);
}

void reshape(Step& step) {
  const Traced& from = step.data(0);
  Sizes sizes = step.sizes(1);
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    if (sizes[i] == 0 && step.node.attribute("allowzero", 0) == 0) {
      sizes[i] = from.shape().at(i).size;
    }
    if (sizes[i] != -1 && !sizes[i].at_least(0)) sizes[i] = Size::result_of("size", {sizes[i]});
  }
  if (const auto open = std::ranges::find(sizes, Size(-1)); open != sizes.end()) {
    *open = 1;
    *open = remainder(from.shape(), sizes);
  }
  step.give(reshaped(from, sizes));
}

void flatten(Step& step) {
  const std::span<const Dim> dims = step.data(0).shape();
  const std::size_t axis =
      step.node.attribute("axis", 1) == std::ssize(dims) ? dims.size() : step.axis(1);
  step.give(reshaped(step.data(0), {product(dims.first(axis)), product(dims.subspan(axis))}));
}

// The same elements in the same order, under `dims`.
void regroup(Step& step, Dims dims) {
  Traced value = step.data(0);
  value.dims = std::move(dims);
  value.columns.clear();
  step.give(std::move(value));
}

void squeeze(Step& step) {
  const Dims& dims = step.data(0).shape();
  const Integers axes = step.list("axes", 1).value_or(Integers());
  Dims kept;
  for (std::size_t i = 0; i < dims.size(); ++i) {
    const bool named =
        std::ranges::any_of(axes, [&](auto at) { return axis_in(dims.size(), at) == i; });
    require(!dims[i].lane || (!named && !axes.empty()), "drops, when its size is 1,");
    require(!axes.empty() || dims[i].size.number());
    require(!named || dims[i].size.number().value_or(1) == 1);  // OpenVINO would keep the axis.
    if (axes.empty() ? dims[i].size != 1 : !named) kept.push_back(dims[i]);
  }
  regroup(step, std::move(kept));
}

void unsqueeze(Step& step) {
  Dims dims = step.data(0).shape();
  Integers axes = step.list("axes", 1).value_or(Integers());
  const std::size_t rank = dims.size() + axes.size();
  for (std::int64_t& axis : axes) axis = static_cast<std::int64_t>(axis_in(rank, axis));
  std::ranges::sort(axes);
  for (const std::int64_t axis : axes) {
    require(axis <= std::ssize(dims));
    dims.insert(dims.begin() + axis, Dim{1});
  }
  regroup(step, std::move(dims));
}

void transpose(Step& step) {
  const Traced& from = step.data(0);
  Integers reversed(from.rank());
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  const Integers before = strides_of(from.shape(), from.rank());
  Dims dims;
  Integers strides;
  for (const std::int64_t axis : step.list("perm", 1).value_or(reversed)) {
    dims.push_back(from.shape()[axis_in(from.rank(), axis)]);
    strides.push_back(before[axis_in(from.rank(), axis)]);
  }
  require(dims.size() == from.rank());
  Traced result = from.moved(dims);
  result.origin = from.origin;
  result.content = view_of(from, dims, strides);
  step.give(std::move(result));
}

// Lists of sizes are joined, and stacked indices remembered.
void concat_elements(Step& step, std::size_t axis, Traced& result) {
  std::vector<Traced> parts;
  parts.reserve(step.node.inputs.size());
  for (std::size_t i = 0; i < step.node.inputs.size(); ++i) parts.push_back(step.data(i));
  const auto listed = [](const Traced& part) { return part.content.has_value(); };
  const auto listable = [&](const Traced& part) { return part.content || part.steady(); };
  const auto count = product(result.shape()).number();
  if (axis == 0 && count && *count <= kMaxContent && std::ranges::any_of(parts, listed) &&
      std::ranges::all_of(parts, listable) && !result.floating) {
    result.content.emplace();
    for (std::size_t i = 0; i < parts.size(); ++i) result.content->append_range(step.sizes(i));
  }
  if (axis == 0 && std::ranges::none_of(parts, [](auto& part) { return part.reals.empty(); })) {
    for (const Traced& part : parts) result.reals.append_range(part.reals);
  }
  if (axis + 1 == result.rank() && result.shape()[axis].size == std::ssize(parts) &&
      std::ranges::any_of(parts, [](auto& part) { return part.origin.has_value(); })) {
    result.columns = std::move(parts);
  }
}

void concat(Step& step) {
  const Traced& first = step.data(0);
  if (step.node.inputs.size() == 1) return step.give(first);
  const std::size_t axis = step.axis(1);
  Dims dims = first.shape();
  Traced result{.floating = first.floating, .boolean = first.boolean, .switching = first.switching};
  require(!dims[axis].lane, "joins tensors along");
  for (std::size_t i = 1; i < step.node.inputs.size(); ++i) {
    const Dims& next = step.data(i).shape();
    require(next.size() == dims.size() && !next[axis].lane, "joins tensors along");
    result.floating = result.floating || step.data(i).floating;
    result.switching = result.switching && step.data(i).switching;
    for (std::size_t at = 0; at < dims.size(); ++at) {
      const auto filler = dims[at].filler == next[at].filler ? dims[at].filler : std::nullopt;
      dims[at] = at == axis ? Dim{dims[at].size + next[at].size} : meet(dims[at], next[at]);
      if (dims[at].lane) dims[at].filler = filler;
    }
  }
  result.dims = std::move(dims);
  concat_elements(step, axis, result);
  step.give(std::move(result));
}

void split(Step& step) {
  const Traced& from = step.data(0);
  const std::size_t axis = step.axis(0);
  const Dim& whole = from.shape()[axis];
  require(!whole.lane, "cuts");
  const Integers given = step.list("split").value_or(Integers());
  const Sizes sizes = step.has(1) ? step.sizes(1) : Sizes(given.begin(), given.end());
  const std::int64_t count = std::ssize(step.node.outputs);
  const Size each = whole.size.over(count).value_or(quotient(whole.size + count - 1, count));
  const Integers strides = strides_of(from.shape(), from.rank());
  Size start = 0;
  for (std::size_t i = 0; i < step.node.outputs.size(); ++i) {
    const Size even_share = i + 1 < step.node.outputs.size() ? each : whole.size - start;
    Dims dims = from.shape();
    dims[axis] = {sizes.empty() ? even_share : sizes.at(i)};
    require(!dims[axis].size.moves());
    // OpenVINO writes -1 for the rest.
    if (!dims[axis].size.at_least(0)) dims[axis] = step.unrelated(axis, i);
    Traced part = from.moved(dims);
    if (const auto at = start.number()) {
      part.content = view_of(from, dims, strides, *at * strides[axis]);
    }
    start = start + dims[axis].size;
    step.give(std::move(part), i);
  }
}

void pad(Step& step) {
  Dims dims = bare(step.data(0).shape());
  const Integers given = step.list("pads").value_or(Integers());
  const Sizes pads = step.has(1) ? step.sizes(1) : Sizes(given.begin(), given.end());
  Integers every(dims.size());
  std::ranges::iota(every, 0);
  const Integers axes = step.list("axes", 3).value_or(every);
  require(pads.size() == 2 * axes.size());
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const Size& before = pads[i];
    const Size& after = pads[axes.size() + i];
    Dim& dim = dims[axis_in(dims.size(), axes[i])];
    if (before == 0 && after == 0) continue;
    require(!dim.lane && !before.moves() && !after.moves(), "pads");
    dim.size = dim.size + before + after;
  }
  step.give(std::move(dims));
}

}  // namespace

std::span<const RuleFor> layout_rules() {
  static constexpr auto kRules = std::to_array<RuleFor>({
      {"Shape", shape},
      {"Size", size},
      {"ConstantOfShape", constant_of_shape},
      {"Range", range},
      {"Expand", expand},
      {"Tile", tile},
      {"Reshape", reshape},
      {"Flatten", flatten},
      {"Squeeze", squeeze},
      {"Unsqueeze", unsqueeze},
      {"Transpose", transpose},
      {"Concat", concat},
      {"Split", split},
      {"Pad", pad},
  });
  return kRules;
}

}  // namespace weir::trace
