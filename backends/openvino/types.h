#pragma once

#include <weir/backend.h>

#include <array>
#include <memory>
#include <openvino/core/node.hpp>
#include <openvino/runtime/tensor.hpp>
#include <utility>

#include "../support/spec.h"
#include "../support/tensors.h"

namespace weir::openvino {

using backend::fail;

// WEIR_DTYPE_UNKNOWN for strings, and for numbers that no request can hold.
inline WeirDType to_dtype(ov::element::Type type) {
  using Type = ov::element::Type_t;
  constexpr auto kTypes = std::to_array<std::pair<WeirDType, Type>>({
      {WEIR_BOOL, Type::boolean},
      {WEIR_UINT8, Type::u8},
      {WEIR_UINT16, Type::u16},
      {WEIR_UINT32, Type::u32},
      {WEIR_UINT64, Type::u64},
      {WEIR_INT8, Type::i8},
      {WEIR_INT16, Type::i16},
      {WEIR_INT32, Type::i32},
      {WEIR_INT64, Type::i64},
      {WEIR_FP16, Type::f16},
      {WEIR_BF16, Type::bf16},
      {WEIR_FP32, Type::f32},
      {WEIR_FP64, Type::f64},
  });
  for (const auto& [dtype, known] : kTypes) {
    if (type == known) return dtype;
  }
  return WEIR_DTYPE_UNKNOWN;
}

inline backend::Spec spec_of(const ov::Output<ov::Node>& tensor, std::string name) {
  backend::Spec spec;
  spec.name = std::move(name);
  spec.dtype = to_dtype(tensor.get_element_type());
  spec.ranked = tensor.get_partial_shape().rank().is_static();
  for (const ov::Dimension& axis : tensor.get_partial_shape()) {
    spec.shape.push_back(axis.is_static() ? axis.get_length() : std::int64_t{WEIR_UNKNOWN});
  }
  return spec;
}

// The list keeps `tensor`.
inline const WeirTensor* lend(const ov::Tensor& tensor, backend::TensorList& list) {
  const ov::Shape& shape = tensor.get_shape();
  return list.add(to_dtype(tensor.get_element_type()), {shape.begin(), shape.end()}, tensor.data(),
                  std::make_shared<ov::Tensor>(tensor));
}

}  // namespace weir::openvino
