#include "weir/model/bags.h"

#include <algorithm>
#include <functional>
#include <utility>

namespace weir {
namespace {

std::unexpected<Error> wrong_pooling_rank(const Feed& feed, const Shape& keys) {
  return invalid(
      "pooling into an input of rank {} needs keys of that rank, with each bag along the last "
      "axis, and no lod; got the shape {}",
      feed.rank, to_string(keys));
}

}  // namespace

Result<Bags> Bags::read(const Feed& feed, const Value& keys) {
  if (keys.tensor.dtype() != DType::int64 && keys.tensor.dtype() != DType::uint64) {
    return invalid("the datatype of keys must be INT64 or UINT64, got {}",
                   to_string(keys.tensor.dtype()));
  }
  Bags bags(feed, keys);
  WEIR_TRY(keys.lod.empty() ? bags.cut_by_shape() : bags.cut_by_offsets());
  bags.shape_.push_back(feed.width);
  WEIR_TRY(checked_element_count(bags.shape_));
  return bags;
}

Status Bags::cut_by_offsets() {
  WEIR_TRY(validate_lod(offsets_, shape_));
  // Paddle's clients send a list of keys as a column.
  if (shape_.size() > 2 || (shape_.size() == 2 && shape_[1] != 1)) {
    return invalid("keys with lod offsets must have one axis, got the shape {}", to_string(shape_));
  }
  if (feed_->pool != Pool::none && feed_->rank > 2) return wrong_pooling_rank(*feed_, shape_);
  shape_ = {feed_->pool == Pool::none ? offsets_.back() : std::ssize(offsets_) - 1};
  return {};
}

Status Bags::cut_by_shape() {
  const bool pooled = feed_->pool != Pool::none;
  // A plain list is one key a bag. With more axes, one too few would leave the last unpooled.
  if (pooled && feed_->rank > 2 && shape_.size() != feed_->rank) {
    return wrong_pooling_rank(*feed_, shape_);
  }
  if (shape_.size() == feed_->rank && (pooled || shape_.back() == 1)) {
    bag_size_ = static_cast<std::size_t>(shape_.back());
    shape_.pop_back();
  }
  if (shape_.size() + 1 == feed_->rank) return {};
  return invalid("keys must have lod offsets or a shape of rank {}, got the shape {}",
                 pooled ? feed_->rank : feed_->rank - 1, to_string(shape_));
}

std::size_t Bags::start(std::size_t bag) const {
  if (feed_->pool == Pool::none || offsets_.empty()) return bag * bag_size_;
  return static_cast<std::size_t>(offsets_[bag]);
}

Tensor Bags::pool(std::span<const float> rows, std::span<const std::size_t> slots) const {
  const auto width = static_cast<std::size_t>(feed_->width);
  const auto row = [&](std::size_t key) { return rows.subspan(slots[key] * width, width); };
  TensorBuilder input(DType::fp32, shape_);
  const std::span all = input.elements<float>();
  for (std::size_t bag = 0; bag < all.size() / width; ++bag) {
    const std::span out = all.subspan(bag * width, width);
    const std::size_t begin = start(bag);
    const std::size_t end = start(bag + 1);
    if (begin == end) {
      std::ranges::fill(out, 0.0F);
      continue;
    }
    std::ranges::copy(row(begin), out.begin());
    for (std::size_t key = begin + 1; key < end; ++key) {
      std::ranges::transform(out, row(key), out.begin(), std::plus());
    }
    if (feed_->pool != Pool::mean) continue;
    for (float& value : out) value /= static_cast<float>(end - begin);
  }
  return std::move(input).finish();
}

}  // namespace weir
