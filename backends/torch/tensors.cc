#include "tensors.h"

#include <ATen/ops/from_blob.h>

#include <array>
#include <memory>

namespace weir::libtorch {
namespace {

struct Type {
  WeirDType dtype;
  at::ScalarType scalar_type;
  const char* name;
};

constexpr auto kTypes = std::to_array<Type>({
    {WEIR_BOOL, at::kBool, "BOOL"},
    {WEIR_UINT8, at::kByte, "UINT8"},
    {WEIR_UINT16, at::kUInt16, "UINT16"},
    {WEIR_UINT32, at::kUInt32, "UINT32"},
    {WEIR_UINT64, at::kUInt64, "UINT64"},
    {WEIR_INT8, at::kChar, "INT8"},
    {WEIR_INT16, at::kShort, "INT16"},
    {WEIR_INT32, at::kInt, "INT32"},
    {WEIR_INT64, at::kLong, "INT64"},
    {WEIR_FP16, at::kHalf, "FP16"},
    {WEIR_BF16, at::kBFloat16, "BF16"},
    {WEIR_FP32, at::kFloat, "FP32"},
    {WEIR_FP64, at::kDouble, "FP64"},
    // Only the probe sees these.
    {14, at::kComplexFloat, "ComplexFloat"},
    {15, at::kComplexDouble, "ComplexDouble"},
    {17, at::kFloat8_e4m3fn, "Float8_e4m3fn"},
    {19, at::kFloat8_e5m2, "Float8_e5m2"},
});

}  // namespace

WeirDType to_dtype(at::ScalarType type) {
  for (const auto& [dtype, scalar_type, name] : kTypes) {
    if (scalar_type == type) return dtype;
  }
  return WEIR_DTYPE_UNKNOWN;
}

std::string name_of(at::ScalarType type) {
  for (const auto& [dtype, scalar_type, name] : kTypes) {
    if (scalar_type == type) return name;
  }
  return at::toString(type);
}

at::ScalarType scalar_type_called(const std::string& name) {
  for (const Type& type : kTypes) {
    if (name == at::toString(type.scalar_type)) return type.scalar_type;
  }
  return at::ScalarType::Undefined;
}

at::ScalarType to_scalar_type(WeirDType dtype) {
  for (const auto& [known, scalar_type, name] : kTypes) {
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
