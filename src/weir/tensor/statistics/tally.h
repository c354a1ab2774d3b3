#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <span>

#include "weir/tensor/decode.h"

// The vector kernels behind summarize().
namespace weir {

// What a run of elements adds to a Summary. The extremes and sums leave out NaN and Inf.
struct Tally {
  double min = std::numeric_limits<double>::infinity();
  double max = -std::numeric_limits<double>::infinity();
  long double sum = 0;  // Wide enough for the square of any double.
  long double squares = 0;
  std::int64_t nan = 0;
  std::int64_t pos_inf = 0;
  std::int64_t neg_inf = 0;
  std::int64_t zeros = 0;
};

Tally tally_doubles(std::span<const double> values);

inline constexpr std::int64_t kTallyStep = 64;

// The fast way, for a positive multiple of kTallyStep elements, fewer than 65,536, read where they
// lie. It gives nothing unless they are float32, float16 or bfloat16, and all finite.
std::optional<Tally> tally_finite(const Tensor& array, std::int64_t begin, std::int64_t count);

}  // namespace weir
