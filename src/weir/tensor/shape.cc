#include "weir/tensor/shape.h"

#include <algorithm>
#include <functional>

#include "weir/base/text.h"

namespace weir {
namespace {

// Far above any body, and low enough that a size in bytes can't overflow.
constexpr std::int64_t kMaxElements = std::int64_t{1} << 40;

// An empty tensor costs its sender nothing, yet a model allocates by its other axes.
constexpr std::int64_t kMaxEmptySpan = std::int64_t{1} << 24;

}  // namespace

std::int64_t element_count(ShapeView shape) {
  return std::ranges::fold_left(shape, std::int64_t{1}, std::multiplies());
}

Result<std::int64_t> checked_element_count(ShapeView shape) {
  if (shape.size() > kMaxRank) {
    return invalid("the shape has {} axes; the limit is {}", shape.size(), kMaxRank);
  }
  const bool empty = std::ranges::contains(shape, 0);
  const std::int64_t limit = empty ? kMaxEmptySpan : kMaxElements;
  std::int64_t span = 1;
  for (const std::int64_t size : shape) {
    if (size < 0) return invalid("shape {} has a negative size", to_string(shape));
    if (size > limit / span) {
      return invalid("shape {} is too large: its sizes multiply to more than {}", to_string(shape),
                     limit);
    }
    span *= std::max<std::int64_t>(size, 1);
  }
  return empty ? 0 : span;
}

std::string to_string(ShapeView shape) {
  return "[" + comma_list(shape, [](std::int64_t size) { return std::to_string(size); }) + "]";
}

}  // namespace weir
