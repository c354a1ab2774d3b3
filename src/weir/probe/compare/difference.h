#pragma once

#include <optional>
#include <string>

#include "weir/probe/compare/execution.h"
#include "weir/tensor/decode.h"

namespace weir::compare {

// A Tolerance as the user gives it, with A as the expected value.
struct Limits {
  std::optional<double> relative;  // By default, what suits the coarser of the two types.
  double absolute = 0;
  // Inside a graph: the least precise float that either passed through, layer upon layer.
  std::optional<DType> narrowest;
};

// Over the places where both values are finite, with A as the reference.
struct Metrics {
  std::optional<double> cosine;  // Absent if either side is all zeros.
  double distance = 0;
  double max_absolute = 0;
  double max_relative = 0;  // Where A is not zero.
  // Shares of all the places. A NaN or an infinity is within only if the other side has the same.
  double within_thousandth = 1;
  double within_five_thousandths = 1;
  double error = 0;  // See relative_error().
};

struct Difference {
  std::string reason;  // Empty if they agree.
  std::optional<Metrics> metrics;
};

Difference compare_values(const Tensor& a, const Tensor& b, const Limits& limits);

// Nothing, if the shapes agree and there is no figure that both have.
std::optional<Difference> compare_figures(const Slot& a, const Slot& b, const Limits& limits);

}  // namespace weir::compare
