#include "weir/tensor/splice.h"

#include <algorithm>
#include <cstring>

namespace weir {
namespace {

// The bytes from one position along `axis` to the next.
std::size_t stride(ShapeView shape, std::size_t axis, std::size_t element) {
  return static_cast<std::size_t>(element_count(shape.subspan(axis + 1))) * element;
}

// Whether `block` is one run of memory inside an array of shape `whole`.
bool contiguous(ShapeView block, ShapeView whole) {
  std::size_t axis = 0;
  while (axis + 1 < block.size() && block[axis] == 1) ++axis;
  return std::ranges::equal(block.subspan(axis + 1), whole.subspan(axis + 1));
}

// Copies a block, which must not be empty, between arrays of shapes `to` and `from`.
void copy_block(ShapeView block, std::size_t element, std::byte* target, ShapeView to,
                const std::byte* source, ShapeView from) {
  if (contiguous(block, to) && contiguous(block, from)) {
    std::memcpy(target, source, static_cast<std::size_t>(element_count(block)) * element);
    return;
  }
  const std::size_t target_stride = stride(to, 0, element);
  const std::size_t source_stride = stride(from, 0, element);
  for (std::int64_t i = 0; i < block[0]; ++i, target += target_stride, source += source_stride) {
    copy_block(block.subspan(1), element, target, to.subspan(1), source, from.subspan(1));
  }
}

}  // namespace

Tensor cut(const Tensor& tensor, std::size_t axis, std::int64_t begin, Shape shape) {
  if (element_count(shape) == 0) return TensorBuilder(tensor.dtype(), std::move(shape)).finish();
  const std::size_t element = element_size(tensor.dtype());
  const std::byte* first = tensor.bytes().data() + (static_cast<std::size_t>(begin) *
                                                    stride(tensor.shape(), axis, element));
  if (contiguous(shape, tensor.shape())) {
    return {tensor.dtype(), std::move(shape), first, tensor.owner()};
  }
  TensorBuilder block(tensor.dtype(), shape);
  copy_block(shape, element, block.bytes().data(), shape, first, tensor.shape());
  if (tensor.dtype() == DType::bytes) block.keep(tensor.owner());
  return std::move(block).finish();
}

Tensor narrow(const Tensor& tensor, std::size_t axis, std::int64_t begin, std::int64_t end) {
  Shape shape = tensor.shape();
  shape[axis] = end - begin;
  return cut(tensor, axis, begin, std::move(shape));
}

Tensor merge(std::span<const Tensor> parts, std::size_t axis, Shape shape, double padding,
             const Allocator& allocate) {
  if (parts.size() == 1 && parts.front().shape() == shape) return parts.front();
  const DType dtype = parts.front().dtype();
  const std::size_t element = element_size(dtype);
  TensorBuilder merged(dtype, shape, allocate);

  std::size_t covered = 0;
  for (const Tensor& part : parts) covered += part.size() * element;
  if (covered < merged.bytes().size()) merged.fill(padding);

  const std::size_t step = stride(shape, axis, element);
  std::size_t position = 0;
  for (const Tensor& part : parts) {
    if (part.size() > 0) {
      copy_block(part.shape(), element, merged.bytes().data() + (position * step), shape,
                 part.bytes().data(), part.shape());
    }
    if (dtype == DType::bytes) merged.keep(part.owner());
    position += static_cast<std::size_t>(part.shape()[axis]);
  }
  return std::move(merged).finish();
}

Result<Tensor> concatenate(std::span<const Tensor> parts, std::size_t axis) {
  Shape shape = parts.front().shape();
  std::int64_t total = 0;
  for (const Tensor& part : parts) {
    if (part.rank() == shape.size()) shape[axis] = part.shape()[axis];
    if (part.shape() != shape) {
      return invalid("shapes {} and {} can't be joined along axis {}",
                     to_string(parts.front().shape()), to_string(part.shape()), axis);
    }
    total += shape[axis];
  }
  shape[axis] = total;
  return merge(parts, axis, std::move(shape), 0);
}

}  // namespace weir
