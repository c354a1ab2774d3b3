#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "weir/tables/spec.h"

namespace weir::tables {

// Rows under distinct keys, in order of key.
struct Merged {
  std::size_t width = 0;
  std::vector<Key> keys;
  std::vector<float> values;

  [[nodiscard]] std::span<const float> row(std::size_t index) const {
    return std::span(values).subspan(index * width, width);
  }
};

using Fold = std::function<void(std::span<float> into, std::span<const float> next)>;

// Folds the rows of a repeated key into one, in the order given. `values` has `width` a key.
Merged merge_rows(std::span<const Key> keys, std::span<const float> values, std::size_t width,
                  const Fold& fold);

}  // namespace weir::tables
