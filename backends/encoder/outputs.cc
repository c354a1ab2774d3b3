#include "outputs.h"

#include <algorithm>
#include <bit>

#include "../support/tensors.h"

namespace weir::encoder {
namespace {

constexpr std::size_t kMostSpare = 8;
constexpr std::size_t kLargestSpare = std::size_t{1} << 21;  // In values.

}  // namespace

OutputPool::OutputPool() { spare_.reserve(kMostSpare); }

OutputPool::Lease OutputPool::take(std::initializer_list<std::size_t> shape) {
  std::unique_ptr<Output> output;
  if (const std::scoped_lock lock(mutex_); !spare_.empty()) {
    output = std::move(spare_.back());
    spare_.pop_back();
  }
  if (!output) output = std::make_unique<Output>(this);
  const std::size_t count = std::ranges::fold_left(shape, 1UZ, std::multiplies());
  if (output->values.size() < count) {
    output->values = std::vector<float>(count > kLargestSpare ? count : std::bit_ceil(count));
  }
  std::ranges::transform(shape, output->shape.begin(),
                         [](std::size_t size) { return static_cast<std::int64_t>(size); });
  output->tensor = {.struct_size = sizeof(WeirTensor),
                    .dtype = WEIR_FP32,
                    .device = backend::kCpu,
                    .rank = shape.size(),
                    .shape = output->shape.data(),
                    .data = output->values.data()};
  output->list = &output->tensor;
  return Lease(output.release());
}

void OutputPool::Release::operator()(void* output) const {
  std::unique_ptr<Output> owned(static_cast<Output*>(output));
  OutputPool& pool = *owned->pool;
  const std::scoped_lock lock(pool.mutex_);
  if (pool.spare_.size() < kMostSpare && owned->values.size() <= kLargestSpare) {
    pool.spare_.push_back(std::move(owned));
  }
}

}  // namespace weir::encoder
