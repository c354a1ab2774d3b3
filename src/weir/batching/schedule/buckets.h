#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

namespace weir {

// The next of 1, 2, 4, 8, 12, 16, 24, 32, 48 and so on: few sizes, of which the larger waste at
// most a third. It stops at `limit`, unless `size` is itself past that.
constexpr std::int64_t bucket_of(std::int64_t size, std::int64_t limit) {
  const auto power = static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(size)));
  const std::int64_t between = power / 4 * 3;
  const std::int64_t step = power > 8 && size <= between ? between : power;
  return std::max(size, std::min(step, limit));
}

}  // namespace weir
