#pragma once

#include <onnxruntime_cxx_api.h>
#include <weir/backend.h>

#include <cstdint>
#include <string>
#include <vector>

namespace weir::ort {

// A WeirTensor for a value that outlives it, and whatever else that points to.
class TensorView {
 public:
  explicit TensorView(Ort::ConstValue value) {
    const auto info = value.GetTensorTypeAndShapeInfo();
    shape_ = info.GetShape();
    const WeirDType dtype = info.GetElementType();
    tensor_ = {.struct_size = sizeof tensor_,
               .dtype = dtype,
               .device = {WEIR_DEVICE_CPU, 0},
               .rank = shape_.size(),
               .shape = shape_.data(),
               .data = dtype == WEIR_BYTES ? copy_strings(value, info.GetElementCount())
                                           : value.GetTensorRawData()};
  }
  TensorView(const TensorView&) = delete;
  TensorView& operator=(const TensorView&) = delete;

  [[nodiscard]] const WeirTensor* tensor() const { return &tensor_; }

 private:
  const void* copy_strings(Ort::ConstValue value, std::size_t count) {
    text_.resize(value.GetStringTensorDataLength());
    std::vector<std::size_t> starts(count + 1, text_.size());
    value.GetStringTensorContent(text_.data(), text_.size(), starts.data(), count);
    for (std::size_t i = 0; i < count; ++i) {
      strings_.push_back({text_.data() + starts[i], starts[i + 1] - starts[i]});
    }
    return strings_.data();
  }

  std::vector<std::int64_t> shape_;
  std::string text_;
  std::vector<WeirBytes> strings_;
  WeirTensor tensor_{};
};

}  // namespace weir::ort
