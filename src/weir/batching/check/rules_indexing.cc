// Operators that pick elements by their indices.

#include <algorithm>
#include <array>
#include <numeric>

#include "weir/batching/check/rules.h"

namespace weir::trace {
namespace {

constexpr std::string_view kPicks = "picks positions along";

// Exporters write "to the end" as the largest integer of 32 or 64 bits.
constexpr std::int64_t kFar = std::numeric_limits<std::int32_t>::max();

struct Cut {
  Size start;
  Size end;
  Size stride;
};

// The first index and the number of indices, where all are numbers.
std::pair<std::int64_t, std::int64_t> settle(std::int64_t size, std::int64_t start,
                                             std::int64_t end, std::int64_t stride) {
  require(stride != 0);
  const std::int64_t back = stride < 0 ? 1 : 0;
  const auto inside = [&](std::int64_t at, std::int64_t least) {
    return std::max(std::min(at < 0 ? at + size : at, size - back), least);
  };
  start = inside(start, 0);
  const std::int64_t span = (inside(end, -back) - start) * (stride < 0 ? -1 : 1);
  const std::int64_t pace = std::abs(std::max(stride, -kFar));
  return {start, span <= 0 || size == 0 ? 0 : 1 + ((span - 1) / pace)};
}

// A table of positions, cut to an input's length. Weir batches no sample that is longer.
bool cut_to_length(Step& step, const Dim& table, const Cut& cut) {
  const auto rows = (table.size - cut.start).number();
  const Sizes& lengths = step.pass.lengths;
  const auto length = std::ranges::find(lengths, cut.end - cut.start);
  if (!rows || cut.stride != 1 || !(cut.start.number() >= 0) || length == lengths.end()) {
    return false;
  }
  const auto which = static_cast<std::size_t>(length - lengths.begin());
  std::int64_t& most = step.pass.positions.try_emplace(which, *rows).first->second;
  most = std::min(most, *rows);
  return true;
}

Dim sliced(Step& step, const Dim& dim, const Cut& cut) {
  const auto& [start, end, stride] = cut;
  const bool to_end = end.number() >= kFar || end.at_least(dim.size);
  if (start == 0 && stride == 1 && to_end) return dim;
  if (dim.lane) {
    require(step.pass.padding && dim.whole() && start == 0 && end == 1 && stride == 1, kPicks);
    return {1};
  }
  if (cut_to_length(step, dim, cut)) {
    const Dim made = step.spread(end - start);
    return {made.size, made.lane, dim.even};
  }
  require(!start.moves() && !end.moves() && !stride.moves(), "cuts a tensor by the size of");
  if (stride == 1 && start.at_least(0) && dim.size.at_least(end) && end.at_least(start)) {
    return {end - start, {}, dim.even};
  }
  return {Size::result_of("Slice", {dim.size, start, end, stride}), {}, dim.even};
}

void slice(Step& step) {
  const Traced& from = step.data(0);
  const auto bounds = [&](std::string_view key, std::size_t input) {
    const Integers given = step.list(key).value_or(Integers());
    return step.has(input) ? step.sizes(input) : Sizes(given.begin(), given.end());
  };
  const Sizes starts = bounds("starts", 1);
  const Sizes ends = bounds("ends", 2);
  const Sizes paces = step.has(4) ? step.sizes(4) : Sizes(starts.size(), 1);
  Integers every(starts.size());
  std::ranges::iota(every, 0);
  const Integers axes = step.list("axes", 3).value_or(every);

  Dims dims = from.shape();
  Integers strides = strides_of(dims, dims.size());
  std::int64_t offset = 0;
  bool numbers = true;
  bool ramp = true;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const std::size_t axis = axis_in(dims.size(), axes[i]);
    const Cut cut{starts.at(i), ends.at(i), paces.at(i)};
    const Dim before = dims[axis];
    const auto size = before.lane ? std::nullopt : before.size.number();
    const auto start = cut.start.number();
    const auto end = cut.end.number();
    const auto stride = cut.stride.number();
    if (size && start && end && stride) {
      const auto [first, count] = settle(*size, *start, *end, *stride);
      dims[axis] = {count, {}, before.even};
      offset += first * strides[axis];
      strides[axis] *= count > 1 ? *stride : 0;
    } else {
      dims[axis] = sliced(step, before, cut);
      numbers = false;
      // Each sample would get the row of its place in the batch.
      require(step.pass.padding || before.lane || !dims[axis].lane || before.even,
              "cuts a tensor by the size of");
    }
    if (cut.start == 0 && cut.stride == 1) dims[axis].step = before.step;
    ramp = ramp && dims[axis].step == before.step;
  }
  Traced result = from.moved(dims);
  if (ramp) result.origin = from.origin;
  if (numbers) result.content = view_of(from, dims, strides, offset);
  step.give(std::move(result));
}

// The axis of `indices` along which each position picks its own part of `dim`, if they are such.
std::optional<std::size_t> own_positions(const Traced& indices, const Dim& dim) {
  if (!dim.lane || indices.origin != Size(0)) return std::nullopt;
  const auto& [count, inner] = *dim.lane;
  std::optional<std::size_t> found;
  bool within = false;
  for (std::size_t axis = 0; axis < indices.rank(); ++axis) {
    const Dim& each = indices.shape()[axis];
    if (each.step == 0) continue;
    const auto blocks = each.step.over(count * inner);
    if (!found && each.size == count && each.step == inner) {
      found = axis;
    } else if (!within && !each.lane && each.size == inner && each.step == 1) {
      within = true;
    } else if (each.lane || !blocks || blocks->moves()) {
      return std::nullopt;
    }
  }
  return found;
}

// Indexes `dim`. `picked` are the axes that the indices give the result.
void index(Step& step, const Dim& dim, const Traced& indices, Dims& picked) {
  require(!indices.boolean, kPicks);  // PyTorch takes those as a choice of rows.
  if (const auto axis = own_positions(indices, dim); axis && dim.lane) {
    picked.at(*axis) = {
        .size = dim.lane->count, .lane = Lane{dim.lane->count}, .filler = dim.filler};
    return;
  }
  step.inherit(indices);
  if (!dim.lane || (dim.even && indices.uniform == 0.0)) return;
  // The first position is always real. A negative index would count from the end of the padding.
  const bool real = indices.uniform == 0.0 || indices.role == Role::position;
  require(step.pass.padding && dim.whole() && real, kPicks);
}

void gather(Step& step) {
  const Traced& from = step.data(0);
  const Traced& indices = step.look(1);
  const std::size_t axis = step.axis(0);
  Dims picked = bare(indices.shape());
  index(step, from.shape()[axis], indices, picked);
  Dims dims = from.shape();
  const auto at = dims.erase(dims.begin() + static_cast<std::ptrdiff_t>(axis));
  dims.insert_range(at, picked);
  Traced result = from.moved(std::move(dims));
  const auto numeric = [](const Size& each) { return each.number().has_value(); };
  if (from.rank() == 1 && from.content && indices.content &&
      std::ranges::all_of(*indices.content, numeric)) {
    result.content.emplace();
    for (const Size& each : *indices.content) {
      const std::size_t source = axis_in(from.content->size(), each.number().value_or(0));
      result.content->push_back((*from.content)[source]);
    }
  }
  step.give(std::move(result));
}

// Axes that are walked in step, neither of them broadcast.
Dim in_step(const Dim& a, const Dim& b) {
  require((!a.lane && !b.lane) || a.size == b.size, kPicks);
  return a.lane || b.lane ? meet(a, b) : b.bare();
}

void gather_nd(Step& step) {
  const Traced& from = step.data(0);
  const Traced& indices = step.look(1);
  const auto shared = static_cast<std::size_t>(step.node.attribute("batch_dims", 0));
  const Dim& last = indices.shape().at(indices.rank() - 1);
  const auto depth = static_cast<std::size_t>(last.size.number().value_or(0));
  require(!last.lane && depth > 0 && shared + depth <= from.rank());
  Dims dims = bare(indices.shape());
  dims.pop_back();
  for (std::size_t i = 0; i < shared; ++i) dims.at(i) = in_step(from.shape().at(i), dims.at(i));
  for (std::size_t i = 0; i < depth; ++i) {
    const Traced unknown{.dims = indices.dims, .fault = indices.fault, .boolean = indices.boolean};
    const Traced& whole = depth == 1 ? indices : unknown;
    index(step, from.shape()[shared + i], indices.columns.empty() ? whole : indices.columns.at(i),
          dims);
  }
  dims.append_range(std::span(from.shape()).subspan(shared + depth));
  step.give(from.moved(std::move(dims)));
}

void gather_elements(Step& step) {
  const Traced& from = step.data(0);
  const Traced& indices = step.look(1);
  const std::size_t axis = step.axis(0);
  Dims dims = bare(indices.shape());
  require(dims.size() == from.rank());
  index(step, from.shape()[axis], indices, dims);
  for (std::size_t i = 0; i < dims.size(); ++i) {
    if (i != axis) dims[i] = in_step(from.shape()[i], dims[i]);
  }
  step.give(from.moved(std::move(dims)));
}

void scatter_elements(Step& step) {
  const std::size_t axis = step.axis(0);
  Dims dims = bare(step.data(0).shape());
  for (const std::size_t input : {1UZ, 2UZ}) {
    const Dims& other = step.data(input).shape();
    require(!dims[axis].lane && !other.at(axis).lane, "moves values along");
    for (std::size_t i = 0; i < dims.size(); ++i) dims[i] = in_step(other.at(i), dims[i]).bare();
  }
  step.give(std::move(dims));
}

// Each sample keeps some of its own rows, and they stay in order.
void compress(Step& step) {
  const Traced& from = step.data(0);
  const bool flat = !step.node.attributes.contains("axis");
  Dims dims = bare(flat ? reshaped(from, {product(from.shape())}).shape() : from.shape());
  Dim& dim = dims[flat ? 0 : step.axis(0)];
  // Or the fault could leave through the result's shape.
  require(!step.data(1).fault, kPicks);
  const Dim& chooser = step.data(1).shape().at(0);
  if (dim.lane || chooser.lane) {
    require(!step.pass.padding && dim.lane && dim.lane == chooser.lane &&
                dim.size == chooser.size && dim.size == dim.lane->count * dim.lane->inner,
            kPicks);
    const Size kept = Size::rows(step.node.inputs[1]);
    dim = {kept, Lane{kept}};
  } else {
    dim = {Size::extent(step.node.outputs.at(0))};
  }
  step.give(std::move(dims));
}

void one_hot(Step& step) {
  Dims dims = bare(step.data(0).shape());
  const std::size_t axis = axis_in(dims.size() + 1, step.node.attribute("axis", -1));
  dims.insert(dims.begin() + static_cast<std::ptrdiff_t>(axis), step.unrelated(axis));
  step.give(std::move(dims));
}

void extract_features(Step& step) {
  const Traced& from = step.data(0);
  const Traced& indices = step.data(1);
  Dims dims = bare(from.shape());
  require(!dims.empty() && !dims.back().lane, kPicks);
  dims.back() = reshaped(indices, {product(indices.shape())}).shape()[0].bare();
  if (dims.size() == 1) dims.insert(dims.begin(), Dim{1});
  step.give(std::move(dims));
}

// What is kept depends on the indices along the last two axes.
void triangle(Step& step) {
  Dims dims = bare(step.data(0).shape());
  require(dims.size() >= 2);
  if (!step.pass.padding) require_clear(std::span(dims).last(2));
  for (const Dim& dim : std::span(dims).last(2)) require(!dim.lane || dim.whole(), kWorksAcross);
  step.give(std::move(dims));
}

void reverse_sequence(Step& step) {
  Dims dims = bare(step.data(0).shape());
  const Traced& lengths = step.data(1);
  Dim& samples = dims[axis_in(dims.size(), step.node.attribute("batch_axis", 1))];
  samples = in_step(lengths.shape().at(0), samples);
  const Dim& time = dims[axis_in(dims.size(), step.node.attribute("time_axis", 0))];
  step.cross(time, time.whole() && lengths.role == Role::length);
  step.give(std::move(dims));
}

}  // namespace

std::span<const RuleFor> indexing_rules() {
  static constexpr auto kRules = std::to_array<RuleFor>({
      {"Slice", slice},
      {"Gather", gather},
      {"GatherND", gather_nd},
      {"GatherElements", gather_elements},
      {"Scatter ScatterElements", scatter_elements},
      {"Compress", compress},
      {"OneHot", one_hot},
      {"OneHotEncoder", one_hot, kClassical},
      {"ArrayFeatureExtractor", extract_features, kClassical},
      {"Trilu", triangle},
      {"ReverseSequence", reverse_sequence},
  });
  return kRules;
}

}  // namespace weir::trace
