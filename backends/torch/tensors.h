#pragma once

#include <ATen/core/Tensor.h>
#include <weir/backend.h>

#include <string>
#include <vector>

#include "../support/tensors.h"

namespace weir::libtorch {

using backend::fail;
using Tensors = std::vector<at::Tensor>;

// WEIR_DTYPE_UNKNOWN for a type that ONNX has no number for.
WeirDType to_dtype(at::ScalarType type);

// As weir.yaml spells it, if it can.
std::string name_of(at::ScalarType type);

// From PyTorch's own name for it, such as "Long". Undefined if it is none of the above.
at::ScalarType scalar_type_called(const std::string& name);

// Throws for strings.
at::ScalarType to_scalar_type(WeirDType dtype);

// Shares the memory, which must only be read.
at::Tensor borrow(const WeirTensor& tensor);

// `tensor` must be contiguous. The list keeps it.
const WeirTensor* lend(const at::Tensor& tensor, backend::TensorList& list);

}  // namespace weir::libtorch
