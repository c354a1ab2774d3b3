#pragma once

#include <cstdint>
#include <optional>

#include "weir/tensor/decode.h"

namespace weir {

struct Summary {
  // Over the finite values. Absent if there are none, as in an array of strings.
  struct Finite {
    double min;
    double max;
    double mean;
    double norm;
  };

  std::optional<Finite> finite;
  std::int64_t nan = 0;
  std::int64_t pos_inf = 0;
  std::int64_t neg_inf = 0;
  std::int64_t zeros = 0;
  std::optional<std::int64_t> first_nan;  // Flat indices.
  std::optional<std::int64_t> first_inf;
};

// One pass, on up to `threads` threads if the array is large. Complex elements count by magnitude.
Summary summarize(const Tensor& array, int threads = 1);

}  // namespace weir
