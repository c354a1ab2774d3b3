#pragma once

#include <weir/backend.h>

#include <cstdint>
#include <deque>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "failure.h"

namespace weir::backend {

inline constexpr WeirDevice kCpu = {WEIR_DEVICE_CPU, 0};

// Whether a request or a reply can hold this type.
inline bool carried(WeirDType dtype) {
  return dtype == WEIR_BF16 || (dtype >= WEIR_FP32 && dtype <= WEIR_UINT64);
}

// Tensors in the interface's form, with whatever keeps their elements alive.
class TensorList {
 public:
  const WeirTensor* add(WeirDType dtype, std::vector<std::int64_t> shape, const void* data,
                        std::shared_ptr<const void> owner, WeirDevice device = kCpu) {
    Entry& entry = entries_.emplace_back(Entry{std::move(shape), std::move(owner), {}});
    entry.tensor = {.struct_size = sizeof(WeirTensor),
                    .dtype = dtype,
                    .device = device,
                    .rank = entry.shape.size(),
                    .shape = entry.shape.data(),
                    .data = data};
    return pointers_.emplace_back(&entry.tensor);
  }

  [[nodiscard]] const WeirTensor* const* data() const { return pointers_.data(); }

 private:
  struct Entry {
    std::vector<std::int64_t> shape;
    std::shared_ptr<const void> owner;
    WeirTensor tensor;
  };

  std::deque<Entry> entries_;
  std::vector<const WeirTensor*> pointers_;
};

// Completes `run` with the outputs that `compute(TensorList&)` adds, or with what it throws.
template <typename Compute>
void complete(const WeirRun& run, Compute compute) {
  WeirResult result{.struct_size = sizeof result};
  Failure failure{};
  try {
    auto outputs = std::make_unique<TensorList>();
    compute(*outputs);
    result.outputs = outputs->data();
    result.owner = outputs.release();
    result.release = [](void* owner) { delete static_cast<TensorList*>(owner); };
  } catch (...) {
    failure = current_failure();
    result.code = failure.code;
    result.message = failure.message.c_str();
  }
  run.done(run.context, &result);
}

// Reports an operator to a tap. The first `input_count` operands are its inputs.
inline void report(const WeirTap& tap, std::span<const WeirStep> path, const char* parameters,
                   std::span<const WeirOperand> operands, std::size_t input_count) {
  std::vector<const WeirOperand*> pointers;
  pointers.reserve(operands.size());
  for (const WeirOperand& operand : operands) pointers.push_back(&operand);
  const WeirOperator ran{.struct_size = sizeof ran,
                         .depth = path.size(),
                         .path = path.data(),
                         .parameters = parameters,
                         .input_count = input_count,
                         .inputs = pointers.data(),
                         .output_count = pointers.size() - input_count,
                         .outputs = pointers.data() + input_count};
  tap.report(tap.context, &ran);
}

}  // namespace weir::backend
