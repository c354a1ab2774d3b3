#pragma once

#include <optional>
#include <string>

#include "weir/tensor/lod.h"
#include "weir/tensor/tensor.h"

namespace weir {

// Two floats agree when |a - b| <= absolute + relative * (|b| + typical), where `typical` is the
// size of the values around them: rounding error follows the operands, not a result near zero.
struct Tolerance {
  double relative = 0;
  double absolute = 0;

  // `expected` is b. A NaN or an infinity agrees only with its like.
  [[nodiscard]] bool allows(double actual, double expected, double typical) const;
};

// What a change in the order of rounding may cost. Zero for anything but floats.
Tolerance default_tolerance(DType dtype);

// The sizes of the finite, non-zero elements, from an even sample of them.
struct Magnitudes {
  double median = 0;
  double root_mean_square = 0;
};
Magnitudes magnitudes_of(const Tensor& tensor);

// Describes the first way in which `actual` departs from `expected`, if it does. NaN equals NaN.
std::optional<std::string> find_difference(const Value& actual, const Value& expected,
                                           Tolerance tolerance, double typical);

}  // namespace weir
