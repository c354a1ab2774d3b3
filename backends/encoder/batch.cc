#include "batch.h"

#include <algorithm>

#include "errors.h"

namespace weir::encoder {

Batch::Batch(const WeirRun& run, const Architecture& architecture)
    : tensors_(run.inputs, architecture.takes_token_types ? 3 : 2), lengths_(run.lengths) {
  const WeirTensor& ids = *tensors_.front();
  for (const WeirTensor* input : tensors_) {
    if (input->rank != 2 || !std::equal(ids.shape, ids.shape + 2, input->shape)) {
      reject("the inputs must all have one shape, of two axes");
    }
  }
  size_ = static_cast<std::size_t>(ids.shape[0]);
  padded_length_ = static_cast<std::size_t>(ids.shape[1]);
  for (std::size_t row = 0; row < size_; ++row) {
    check_text(text(row), architecture);
    total_length_ += text(row).ids.size();
  }
}

Text Batch::text(std::size_t row) const {
  const auto of = [&](std::size_t input) -> std::span<const std::int64_t> {
    if (input >= tensors_.size()) return {};
    return {static_cast<const std::int64_t*>(tensors_[input]->data) + (row * padded_length_),
            std::min(static_cast<std::size_t>(lengths_[row]), padded_length_)};
  };
  return {of(0), of(1), of(2)};
}

}  // namespace weir::encoder
