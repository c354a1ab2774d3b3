#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "weir/base/error.h"

namespace weir {

using Shape = std::vector<std::int64_t>;
using ShapeView = std::span<const std::int64_t>;

inline constexpr std::size_t kMaxRank = 32;

// The number of elements of a shape that is known to be sound.
std::int64_t element_count(ShapeView shape);

// The same for a shape from outside, which may be negative, too deep or overflowing.
Result<std::int64_t> checked_element_count(ShapeView shape);

std::string to_string(ShapeView shape);  // "[2, 3]"

}  // namespace weir
