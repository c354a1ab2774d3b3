#pragma once

#include <cstdint>
#include <span>

#include "weir/tensor/tensor.h"

// Splitting and merging. These are pure, and trust their caller to have checked the shapes.
namespace weir {

// The block of `shape` that starts at `begin` along `axis` and at 0 along the others. It shares
// the elements of `tensor` when they are contiguous there.
Tensor cut(const Tensor& tensor, std::size_t axis, std::int64_t begin, Shape shape);

// Positions [begin, end) along `axis`, and everything along the others.
Tensor narrow(const Tensor& tensor, std::size_t axis, std::int64_t begin, std::int64_t end);

// A tensor of `shape` that holds `parts` one after another along `axis`, each at 0 along the other
// axes, and `padding` wherever they don't reach. `cut` undoes it. There must be a part.
Tensor merge(std::span<const Tensor> parts, std::size_t axis, Shape shape, double padding,
             const Allocator& allocate = {});

// `merge` for parts that may differ only along `axis`; fails if they differ elsewhere.
Result<Tensor> concatenate(std::span<const Tensor> parts, std::size_t axis);

}  // namespace weir
