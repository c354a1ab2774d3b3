#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "weir/model/feed.h"
#include "weir/tensor/lod.h"

namespace weir {

// The keys that one request sent for one feed. Each bag of them becomes one row of the input.
class Bags {
 public:
  // `feed` must outlive it.
  static Result<Bags> read(const Feed& feed, const Value& keys);

  [[nodiscard]] const Feed& feed() const { return *feed_; }
  [[nodiscard]] std::span<const std::uint64_t> keys() const {
    return keys_.elements<std::uint64_t>();
  }

  // What the input will be like. Rows that are not pooled keep the keys' offsets.
  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] Lod lod() const { return feed_->pool == Pool::none ? offsets_ : Lod(); }

  // The input, given that the row of key i is row `slots[i]` of `rows`.
  [[nodiscard]] Tensor pool(std::span<const float> rows, std::span<const std::size_t> slots) const;

 private:
  Bags(const Feed& feed, const Value& keys)
      : feed_(&feed), keys_(keys.tensor), offsets_(keys.lod), shape_(keys.tensor.shape()) {}

  Status cut_by_offsets();
  Status cut_by_shape();
  [[nodiscard]] std::size_t start(std::size_t bag) const;

  const Feed* feed_;
  Tensor keys_;
  Lod offsets_;
  Shape shape_;
  std::size_t bag_size_ = 1;  // Unless the offsets say.
};

}  // namespace weir
