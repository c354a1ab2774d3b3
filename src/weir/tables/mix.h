#pragma once

#include <cstdint>

namespace weir::tables {

// A bijection in which every bit of the input affects every bit of the output: SplitMix64's.
// Seeded rows and snapshots depend on it, so it must never change.
constexpr std::uint64_t mix(std::uint64_t x) {
  x += 0x9E3779B97F4A7C15U;
  x = (x ^ (x >> 30U)) * 0xBF58476D1CE4E5B9U;
  x = (x ^ (x >> 27U)) * 0x94D049BB133111EBU;
  return x ^ (x >> 31U);
}

// In [0, 1).
constexpr double uniform(std::uint64_t bits) { return static_cast<double>(bits >> 11U) * 0x1p-53; }

}  // namespace weir::tables
