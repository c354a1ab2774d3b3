#include "batch.h"

#include <algorithm>
#include <array>
#include <utility>

#include "errors.h"

namespace weir::encoder {

Batch::Batch(const WeirRun& run, const Architecture& architecture)
    : image_(architecture.patches()),
      tensors_(run.inputs, (image_ != nullptr ? 1 : 2) + (architecture.takes_token_types ? 1 : 0)),
      lengths_(run.lengths) {
  if (image_ != nullptr) {
    const WeirTensor& pixels = *tensors_.front();
    const std::array<std::size_t, 3> shape = {kColours, image_->height, image_->width};
    if (pixels.rank != 4 ||
        !std::ranges::equal(shape, std::span(pixels.shape + 1, 3),
                            [](auto a, auto b) { return std::cmp_equal(a, b); })) {
      reject("an image must have the shape [3, {}, {}]", image_->height, image_->width);
    }
    size_ = static_cast<std::size_t>(pixels.shape[0]);
    padded_length_ = architecture.max_length;
    total_length_ = size_ * padded_length_;
    return;
  }
  const WeirTensor& ids = *tensors_.front();
  for (const WeirTensor* input : tensors_) {
    if (input->rank != 2 || !std::equal(ids.shape, ids.shape + 2, input->shape)) {
      reject("the inputs must all have one shape, of two axes");
    }
  }
  size_ = static_cast<std::size_t>(ids.shape[0]);
  padded_length_ = static_cast<std::size_t>(ids.shape[1]);
  for (std::size_t row = 0; row < size_; ++row) {
    check_sample(text(row), architecture);
    total_length_ += text(row).length;
  }
}

Sample Batch::text(std::size_t row) const {
  if (image_ != nullptr) {
    return {.length = padded_length_,
            .pixels = static_cast<const float*>(tensors_.front()->data) + (row * image_->values())};
  }
  const auto of = [&](std::size_t input) -> std::span<const std::int64_t> {
    if (input >= tensors_.size()) return {};
    return {static_cast<const std::int64_t*>(tensors_[input]->data) + (row * padded_length_),
            std::min(static_cast<std::size_t>(lengths_[row]), padded_length_)};
  };
  return {of(0).size(), of(0), of(1), of(2)};
}

}  // namespace weir::encoder
