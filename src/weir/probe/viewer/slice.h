#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "weir/base/error.h"
#include "weir/tensor/decode.h"

namespace weir::viewer {

// A matrix cut from a tensor of any rank: its [i, j] is the element at the flat index
// rows[i] + columns[j]. That covers planes, steps, transposes, grids and broadcasts alike.
struct TensorSlice {
  static constexpr std::int64_t kMaxElements = 4 << 20;

  std::vector<std::int64_t> rows;
  std::vector<std::int64_t> columns;
};

// From {"rows": [...], "columns": [...]}.
Result<TensorSlice> parse_slice(std::string_view json);

// An index past the end, as in the short last row of a grid, gives zero. Strings are refused.
Result<Tensor> cut(const Tensor& array, const TensorSlice& slice);

}  // namespace weir::viewer
