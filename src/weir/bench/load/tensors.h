#pragma once

#include <optional>
#include <string>
#include <vector>

#include "weir/tensor/tensor.h"

namespace weir::loadgen {

// An input as a model's metadata gives it, with -1 for an axis of any size.
struct InputSpec {
  std::string name;
  DType dtype;
  Shape shape;
};

struct NamedTensor {
  std::string name;
  Tensor tensor;
};

// The inputs of one request, or the outputs of one reply.
using Tensors = std::vector<NamedTensor>;

// The first way in which an output in `expected` is not matched by `actual`. `tolerance` is both
// relative and absolute, and replaces the one that suits each type of float.
std::optional<std::string> find_mismatch(const Tensors& actual, const Tensors& expected,
                                         std::optional<double> tolerance);

}  // namespace weir::loadgen
