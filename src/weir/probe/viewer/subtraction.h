#pragma once

#include <array>
#include <cstdint>

#include "weir/probe/viewer/slice.h"

namespace weir::viewer {

// One tensor minus another, in FP64. Nothing is worked out until it is asked for.
class Subtraction {
 public:
  static constexpr std::int64_t kNumpyRule = -1;

  // Shapes broadcast by NumPy's rule or by Paddle's, which gives the one of lower rank `axis`
  // leading ones, and then trailing ones.
  static Result<Subtraction> of(Tensor a, Tensor b, std::int64_t axis);

  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] Tensor whole() const;
  [[nodiscard]] Tensor cut(const TensorSlice& slice) const;

 private:
  [[nodiscard]] double at(std::int64_t index) const;

  std::array<Tensor, 2> operands_;  // At the result's rank.
  Shape shape_;
};

}  // namespace weir::viewer
