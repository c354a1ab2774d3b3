#include "weir/batching/check/traced.h"

#include <algorithm>
#include <ranges>
#include <utility>

namespace weir::trace {
namespace {

// The axis of `to` that takes the lane of axis `axis` of `from`, and the lane there. Since a
// reshape keeps the number of elements, it is enough that the sizes on one side of it agree.
std::optional<std::pair<std::size_t, Lane>> find_lane(std::span<const Dim> from, std::size_t axis,
                                                      const Lane& lane, std::span<const Dim> to) {
  const auto around = from[axis].size.over(lane.count * lane.inner);
  if (!around) return std::nullopt;
  const Size outer = product(from.first(axis)) * *around;
  const Size inner = lane.inner * product(from.subspan(axis + 1));
  for (std::size_t i = 0; i < to.size(); ++i) {
    const auto rest = to[i].size.over(lane.count);
    if (!rest) continue;
    if (const auto before = outer.over(product(to.first(i)))) {
      if (const auto after = rest->over(*before)) return std::pair(i, Lane{lane.count, *after});
    }
    const auto after = inner.over(product(to.subspan(i + 1)));
    if (after && rest->over(*after)) return std::pair(i, Lane{lane.count, *after});
  }
  return std::nullopt;
}

// The axis of `to` that is axis `axis` of `from`, unchanged.
std::optional<std::size_t> find_twin(std::span<const Dim> from, std::size_t axis,
                                     std::span<const Dim> to) {
  for (std::size_t i = 0; i < to.size(); ++i) {
    if (to[i].size == from[axis].size && product(to.first(i)) == product(from.first(axis))) {
      return i;
    }
  }
  return std::nullopt;
}

}  // namespace

bool Traced::steady() const {
  return !fault && (!dims || std::ranges::none_of(*dims, [](auto& dim) { return !!dim.lane; }));
}

Traced Traced::moved(Dims to) const {
  return {.dims = std::move(to),
          .uniform = uniform,
          .least = least,
          .floating = floating,
          .boolean = boolean,
          .role = role,
          .switching = switching};
}

const Dims& Traced::shape() const {
  if (!dims) throw Refusal{"takes a tensor of unknown shape beside"};
  return *dims;
}

void require(bool condition, std::string_view action) {
  if (!condition) throw Refusal{action};
}

void require_clear(std::span<const Dim> dims, std::string_view action) {
  for (const Dim& dim : dims) require(!dim.lane, action);
}

std::size_t axis_in(std::size_t rank, std::int64_t axis) {
  const auto count = static_cast<std::int64_t>(rank);
  require(axis >= -count && axis < count);
  return static_cast<std::size_t>(axis < 0 ? axis + count : axis);
}

Dims bare(Dims dims) {
  for (Dim& dim : dims) dim = dim.bare();
  return dims;
}

Size product(std::span<const Dim> dims) {
  Size all = 1;
  for (const Dim& dim : dims) all = all * dim.size;
  return all;
}

Dim meet(const Dim& a, const Dim& b) {
  if (a.size == 1) return {b.size, b.lane, b.even};
  if (b.size == 1) return {a.size, a.lane, a.even};
  const bool even = a.even && b.even;
  if (!a.lane && !b.lane) {
    if (a.size == b.size || a.size.number()) return {a.size, {}, even};
    return {b.size.number() ? b.size : Size::result_of("broadcast", {a.size, b.size}), {}, even};
  }
  require(a.size == b.size && (a.lane == b.lane || a.even || b.even), "lines up another axis with");
  if (a.lane && !a.even) return a.bare();
  if (b.lane && !b.even) return b.bare();
  require(even, "lines up another axis with");
  return {a.size, a.lane ? a.lane : b.lane, true};
}

Dims broadcast(const Dims& a, const Dims& b) {
  Dims both(std::max(a.size(), b.size()), Dim{1});
  for (const Dims* side : {&a, &b}) {
    const std::size_t skipped = both.size() - side->size();
    for (std::size_t i = 0; i < side->size(); ++i) {
      both[skipped + i] = meet(both[skipped + i], (*side)[i]);
    }
  }
  return both;
}

Traced reshaped(const Traced& from, const Sizes& sizes) {
  const Dims& before = from.shape();
  Dims after;
  for (const Size& size : sizes) after.push_back({size});
  bool ramp = true;
  for (std::size_t axis = 0; axis < before.size(); ++axis) {
    const Dim& dim = before[axis];
    if (dim.size == 1 || (!dim.lane && !dim.even && dim.step == 0)) continue;
    if (const auto twin = find_twin(before, axis, after)) {
      require(!after[*twin].lane, "reshapes across");
      after[*twin] = dim;
      continue;
    }
    ramp = ramp && dim.step == 0;
    if (!dim.lane) continue;
    const auto found = find_lane(before, axis, *dim.lane, after);
    if (!found || after[found->first].lane) throw Refusal{"reshapes across"};
    after[found->first].lane = found->second;
    after[found->first].filler = dim.filler;
  }
  Traced result = from.moved(std::move(after));
  result.content = from.content;
  result.reals = from.reals;
  if (ramp) result.origin = from.origin;
  return result;
}

std::optional<Sizes> view_of(const Traced& from, const Dims& to, const Integers& strides,
                             std::int64_t offset) {
  const std::int64_t count = product(to).number().value_or(-1);
  if (!from.content || count < 0 || count > kMaxContent) return std::nullopt;
  Sizes picked;
  for (std::int64_t i = 0; i < count; ++i) {
    std::int64_t source = offset;
    std::int64_t rest = i;
    for (std::size_t axis = to.size(); axis-- > 0;) {
      const std::int64_t size = to[axis].size.number().value_or(1);
      source += rest % size * strides.at(axis);
      rest /= size;
    }
    picked.push_back(from.content->at(static_cast<std::size_t>(source)));
  }
  return picked;
}

Integers strides_of(const Dims& dims, std::size_t rank) {
  Integers strides(rank);
  Size stride = 1;
  for (std::size_t i = 1; i <= dims.size(); ++i) {
    const Size& size = dims[dims.size() - i].size;
    strides.at(rank - i) = size == 1 ? 0 : stride.number().value_or(0);
    stride = stride * size;
  }
  return strides;
}

}  // namespace weir::trace
