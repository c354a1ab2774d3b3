#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "weir/probe/compare/request_view.h"

namespace weir::compare {

// How to take one request's rows from the tensors of its batches, and join them. An axis such as
// batch*12 is first unfolded into its factors, so that the batch and each length is an axis.
class RequestCut {
 public:
  // `slots` has the tensor in each part's execution. Nothing, if it can't be cut.
  static std::optional<RequestCut> plan(std::span<const Part> parts,
                                        std::span<const Slot* const> slots);

  [[nodiscard]] const Shape& shape() const { return shape_; }

  // `load` gives the tensor of the part at a position.
  [[nodiscard]] Values apply(const std::function<Values(std::size_t)>& load) const;

 private:
  struct Block {
    Shape whole;  // Unfolded, as `kept` is.
    Shape kept;
    std::int64_t begin;
  };

  static std::optional<Block> unfold(const Part& part, const Slot& slot, RequestCut& cut);

  std::vector<Block> blocks_;
  std::optional<std::size_t> batch_axis_;   // Without one, all rows share the tensor.
  std::vector<std::size_t> factor_counts_;  // Of each axis.
  Shape unfolded_;
  Shape shape_;
};

}  // namespace weir::compare
