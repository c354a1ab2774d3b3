#pragma once

#include <cstddef>

#include "../architectures/architecture.h"
#include "buffer.h"
#include "linear.h"

namespace weir::encoder {

// So many rows of a block stay in the second cache, and use each weight often enough to pay for it.
inline constexpr std::size_t kUsualBlock = 256;

// All the memory that one pass over some tokens needs. It is linear in their number.
class Workspace {
 public:
  // Steps that treat each token by itself take `block` at a time, which keeps their rows in the
  // cache, and the widest of them from growing with a long text.
  Workspace(const Architecture& architecture, std::size_t tokens, std::size_t block,
            std::size_t threads);

  [[nodiscard]] std::size_t capacity() const { return capacity_; }
  [[nodiscard]] std::size_t block() const { return block_; }

  // A row for each token.
  [[nodiscard]] Rows states() const { return rows_of(states_, pooled_width_); }
  [[nodiscard]] Rows projections() const { return rows_of(wide_, projections_width_); }

  // A row for each token of a block. The first shares its memory with projections().
  [[nodiscard]] Rows expanded(std::size_t width) const { return rows_of(wide_, width); }
  [[nodiscard]] Rows spare() const { return rows_of(spare_, width_); }
  [[nodiscard]] OperandRows operand(const Linear& linear) const;

  // Enough for any row, or for attention.
  [[nodiscard]] float* scratch(std::size_t thread) const {
    return scratch_.data<float>() + (thread * scratch_each_);
  }

  void clear() const;  // Gives the memory back until it is next used.

 private:
  static Rows rows_of(const Buffer& buffer, std::size_t width);

  std::size_t capacity_;
  std::size_t block_;
  std::size_t width_;
  std::size_t pooled_width_;  // A head may read more than one token has.
  std::size_t projections_width_ = 0;
  std::size_t scratch_each_;
  Buffer states_;
  Buffer wide_;
  Buffer spare_;
  Buffer operand_;
  Buffer scales_;
  Buffer scratch_;
};

}  // namespace weir::encoder
