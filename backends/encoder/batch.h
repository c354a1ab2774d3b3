#pragma once

#include <weir/backend.h>

#include <cstddef>

#include "layers/tokens.h"

namespace weir::encoder {

// The inputs of a run, known to be ones that the model can take.
class Batch {
 public:
  // Throws if they are not.
  Batch(const WeirRun& run, const Architecture& architecture);

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t padded_length() const { return padded_length_; }
  [[nodiscard]] std::size_t total_length() const { return total_length_; }
  [[nodiscard]] Sample text(std::size_t row) const;
  [[nodiscard]] std::span<const WeirTensor* const> tensors() const { return tensors_; }

 private:
  const PatchesSpec* image_;  // Null for texts.
  std::span<const WeirTensor* const> tensors_;
  const std::int64_t* lengths_;
  std::size_t size_ = 0;
  std::size_t padded_length_ = 0;
  std::size_t total_length_ = 0;
};

}  // namespace weir::encoder
