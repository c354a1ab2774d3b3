#include "weir/probe/viewer/subtraction.h"

#include <algorithm>
#include <cstring>

#include "weir/probe/compare/relative_error.h"

namespace weir::viewer {
namespace {

// A double can't tell neighbouring hashes apart, and this type can.
long double element_of(const Tensor& array, std::int64_t index) {
  const auto read = [&]<typename T>(T value) {
    std::memcpy(&value, &array.bytes()[static_cast<std::size_t>(index) * sizeof value],
                sizeof value);
    return static_cast<long double>(value);
  };
  if (array.dtype() == DType::int64) return read(std::int64_t{});
  if (array.dtype() == DType::uint64) return read(std::uint64_t{});
  double value = 0;
  decode(array, index, {&value, 1});
  return value;
}

}  // namespace

Result<Subtraction> Subtraction::of(Tensor a, Tensor b, std::int64_t axis) {
  if (a.dtype() == DType::bytes || b.dtype() == DType::bytes) {
    return invalid("a tensor of strings can't be subtracted");
  }
  const std::int64_t spare = std::abs(std::ssize(a.shape()) - std::ssize(b.shape()));
  if (axis < kNumpyRule || axis > spare) {
    return invalid("for {} and {} the axis must be 0 to {}, got {}", to_string(a.shape()),
                   to_string(b.shape()), spare, axis);
  }
  Tensor& lower = a.rank() < b.rank() ? a : b;
  Shape raised(static_cast<std::size_t>(axis == kNumpyRule ? spare : axis), 1);
  raised.append_range(lower.shape());
  raised.resize(std::max(a.rank(), b.rank()), 1);
  lower = lower.reshaped(std::move(raised));

  Subtraction result;
  for (std::size_t i = 0; i < a.rank(); ++i) {
    const std::int64_t x = a.shape()[i];
    const std::int64_t y = b.shape()[i];
    if (x != y && x != 1 && y != 1) {
      return invalid("{} and {} do not broadcast: they differ on axis {}", to_string(a.shape()),
                     to_string(b.shape()), i);
    }
    result.shape_.push_back(x == 1 ? y : x);
  }
  WEIR_TRY(checked_element_count(result.shape_));
  result.operands_ = {std::move(a), std::move(b)};
  return result;
}

Tensor Subtraction::whole() const {
  TensorBuilder difference(DType::fp64, shape_);
  const std::span<double> out = difference.elements<double>();
  const auto& [a, b] = operands_;
  if (a.shape() == b.shape() && is_floating(a.dtype())) {
    compare::for_each_pair(a, b, [&](std::int64_t index, double x, double y) {
      out[static_cast<std::size_t>(index)] = x - y;
    });
  } else {
    for (std::int64_t index = 0; double& value : out) value = at(index++);
  }
  return std::move(difference).finish();
}

Tensor Subtraction::cut(const TensorSlice& slice) const {
  TensorBuilder matrix(DType::fp64, {std::ssize(slice.rows), std::ssize(slice.columns)});
  const std::int64_t count = element_count(shape_);
  auto out = matrix.elements<double>().begin();
  for (const std::int64_t row : slice.rows) {
    for (const std::int64_t column : slice.columns) {
      *out++ = row + column < count ? at(row + column) : 0;
    }
  }
  return std::move(matrix).finish();
}

double Subtraction::at(std::int64_t index) const {
  const auto element = [&](const Tensor& operand) {
    if (operand.shape() == shape_) return element_of(operand, index);
    std::int64_t own = 0;
    std::int64_t stride = 1;
    std::int64_t rest = index;
    for (std::size_t axis = shape_.size(); axis-- > 0; rest /= shape_[axis]) {
      own += rest % operand.shape()[axis] * stride;
      stride *= operand.shape()[axis];
    }
    return element_of(operand, own);
  };
  return static_cast<double>(element(operands_[0]) - element(operands_[1]));
}

}  // namespace weir::viewer
