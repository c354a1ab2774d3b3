#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weir/base/error.h"
#include "weir/tensor/dtype.h"
#include "weir/tensor/shape.h"

namespace weir {

// Keeps some memory alive.
using Owner = std::shared_ptr<const void>;

// Gives so many bytes, aligned for any element, or null to leave it to the heap.
using Allocator = std::function<std::shared_ptr<std::byte>(std::size_t size)>;

// An immutable row-major array in host memory. Copies share their elements, so a tensor can be
// passed between threads and held by an audit without copying or locking.
class Tensor {
 public:
  Tensor() = default;  // FP32 [0].

  // `data`, and any strings it points to, live as long as `owner`, or without one as long as the
  // caller says. With no data, it only stands for a type and a shape, and has no bytes().
  Tensor(DType dtype, Shape shape, const void* data, Owner owner)
      : dtype_(dtype),
        shape_(std::move(shape)),
        data_(static_cast<const std::byte*>(data)),
        owner_(std::move(owner)) {}

  [[nodiscard]] DType dtype() const { return dtype_; }
  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] std::size_t rank() const { return shape_.size(); }
  [[nodiscard]] std::size_t size() const { return static_cast<std::size_t>(element_count(shape_)); }
  [[nodiscard]] const Owner& owner() const { return owner_; }

  [[nodiscard]] std::span<const std::byte> bytes() const {
    return {data_, data_ == nullptr ? 0 : packed_size(dtype_, element_count(shape_))};
  }

  // T must be the element type of dtype(). A tensor that lies in a file may not be aligned for it,
  // and is read by decode() or made fit by as_input().
  template <typename T>
  [[nodiscard]] std::span<const T> elements() const {
    return {reinterpret_cast<const T*>(data_), size()};
  }

  // The same elements under a shape of equal size.
  [[nodiscard]] Tensor reshaped(Shape shape) const {
    return {dtype_, std::move(shape), data_, owner_};
  }

 private:
  DType dtype_ = DType::fp32;
  Shape shape_ = {0};
  const std::byte* data_ = nullptr;
  Owner owner_;
};

// The elements of a tensor while they are being written. They start uninitialised.
class TensorBuilder {
 public:
  TensorBuilder(DType dtype, Shape shape, const Allocator& allocate = {});

  [[nodiscard]] std::span<std::byte> bytes() { return bytes_; }

  template <typename T>
  [[nodiscard]] std::span<T> elements() {
    return {reinterpret_cast<T*>(bytes_.data()), bytes_.size() / sizeof(T)};
  }

  // Sets every element to `value`, or to the empty string.
  void fill(double value);

  // Makes the tensor keep alive the memory that its strings point to.
  void keep(Owner strings);

  [[nodiscard]] Tensor finish() &&;

 private:
  DType dtype_;
  Shape shape_;
  std::span<std::byte> bytes_;
  std::vector<Owner> strings_;
  Owner storage_;
};

// Copying conversions. Values that the type can't hold saturate.
Tensor from_doubles(DType dtype, Shape shape, std::span<const double> values);
Tensor from_strings(Shape shape, std::span<const std::string_view> values);
std::vector<double> to_doubles(const Tensor& numeric);

Tensor from_bytes(DType dtype, Shape shape, std::vector<std::byte> bytes);  // Not for strings.

// A copy that a request can hold, unless the protocol lacks its type.
Result<Tensor> as_input(const Tensor& tensor);

// The same elements in memory of their own.
Tensor copy_of(const Tensor& tensor);

// Elements as the protocol's binary form lays them out: little-endian, each string after its
// 32-bit length. `from_raw` copies, and checks the size against the shape before allocating.
Result<Tensor> from_raw(DType dtype, Shape shape, std::string_view raw);
void append_raw(const Tensor& tensor, std::string& out);
std::size_t raw_size(const Tensor& tensor);
Tensor raw_form(const Tensor& tensor);  // A tensor whose memory is so laid out.

}  // namespace weir
