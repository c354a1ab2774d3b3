#include "tensors.h"

#include <ATen/ops/from_blob.h>

#include <array>
#include <memory>
#include <utility>

namespace weir::libtorch {
namespace {

constexpr auto kTypes = std::to_array<std::pair<WeirDType, at::ScalarType>>({
    {WEIR_BOOL, at::kBool},
    {WEIR_UINT8, at::kByte},
    {WEIR_UINT16, at::kUInt16},
    {WEIR_UINT32, at::kUInt32},
    {WEIR_UINT64, at::kUInt64},
    {WEIR_INT8, at::kChar},
    {WEIR_INT16, at::kShort},
    {WEIR_INT32, at::kInt},
    {WEIR_INT64, at::kLong},
    {WEIR_FP16, at::kHalf},
    {WEIR_BF16, at::kBFloat16},
    {WEIR_FP32, at::kFloat},
    {WEIR_FP64, at::kDouble},
    // Only the probe sees these.
    {14, at::kComplexFloat},
    {15, at::kComplexDouble},
    {17, at::kFloat8_e4m3fn},
    {19, at::kFloat8_e5m2},
});

}  // namespace

WeirDType to_dtype(at::ScalarType type) {
  for (const auto& [dtype, scalar_type] : kTypes) {
    if (scalar_type == type) return dtype;
  }
  return WEIR_DTYPE_UNKNOWN;
}

at::ScalarType to_scalar_type(WeirDType dtype) {
  for (const auto& [known, scalar_type] : kTypes) {
    if (known == dtype) return scalar_type;
  }
  fail(WEIR_UNSUPPORTED, "PyTorch has no tensors of BYTES");
}

at::Tensor borrow(const WeirTensor& tensor) {
  return at::from_blob(const_cast<void*>(tensor.data), {tensor.shape, tensor.rank},
                       to_scalar_type(tensor.dtype));
}

const WeirTensor* lend(const at::Tensor& tensor, backend::TensorList& list) {
  const WeirDevice device =
      tensor.is_cpu() ? backend::kCpu : WeirDevice{WEIR_DEVICE_CUDA, tensor.device().index()};
  return list.add(to_dtype(tensor.scalar_type()), tensor.sizes().vec(), tensor.const_data_ptr(),
                  std::make_shared<at::Tensor>(tensor), device);
}

}  // namespace weir::libtorch
