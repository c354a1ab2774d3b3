#pragma once

#include <optional>
#include <utility>

#include "weir/proto/model_config.pb.h"
#include "weir/tensor/dtype.h"

namespace weir::triton {

inline inference::DataType to_data_type(DType dtype) {
  switch (dtype) {
    case DType::bf16:
      return inference::TYPE_BF16;
    case DType::fp32:
      return inference::TYPE_FP32;
    case DType::fp64:
      return inference::TYPE_FP64;
    case DType::bytes:
      return inference::TYPE_STRING;
    default:  // The rest are in the same order in both.
      return static_cast<inference::DataType>(inference::TYPE_BOOL + std::to_underlying(dtype));
  }
}

inline std::optional<DType> to_dtype(inference::DataType type) {
  for (int i = 0; i <= std::to_underlying(DType::bytes); ++i) {
    if (to_data_type(static_cast<DType>(i)) == type) return static_cast<DType>(i);
  }
  return std::nullopt;
}

}  // namespace weir::triton
