#include "weir/probe/viewer/slice.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "weir/base/json.h"
#include "weir/base/text.h"

namespace weir::viewer {
namespace {

constexpr std::uint64_t kMaxOffset = std::uint64_t{1} << 53U;

Result<std::vector<std::int64_t>> parse_offsets(const Json& slice, const char* key) {
  const auto list = slice.find(key);
  if (list == slice.end() || !list->is_array()) {
    return invalid("a slice must have '{}', an array of flat offsets", key);
  }
  std::vector<std::int64_t> offsets;
  for (const Json& offset : *list) {
    if (!offset.is_number_unsigned() || offset.get<std::uint64_t>() > kMaxOffset) {
      return invalid("'{}' must hold whole numbers from 0 to 2^53, got {}", key,
                     quote(dump(offset)));
    }
    offsets.push_back(offset.get<std::int64_t>());
  }
  return offsets;
}

}  // namespace

Result<TensorSlice> parse_slice(std::string_view json) {
  // Parsed, an offset takes many times the room of its text.
  if (std::ranges::count(json, ',') > TensorSlice::kMaxElements + 1) {
    return fail(Code::too_large, "a slice may have {} elements, got more offsets than that",
                TensorSlice::kMaxElements);
  }
  WEIR_LET(const Json document, parse_json(json, 4));
  TensorSlice slice;
  WEIR_LET(slice.rows, parse_offsets(document, "rows"));
  WEIR_LET(slice.columns, parse_offsets(document, "columns"));
  if (std::ssize(slice.rows) * std::ssize(slice.columns) > TensorSlice::kMaxElements) {
    return fail(Code::too_large, "a slice may have {} elements, got {} by {}",
                TensorSlice::kMaxElements, slice.rows.size(), slice.columns.size());
  }
  return slice;
}

Result<Tensor> cut(const Tensor& array, const TensorSlice& slice) {
  if (array.dtype() == DType::bytes) return invalid("a tensor of strings can't be sliced");
  const Tensor whole = element_bits(array.dtype()) % 8 == 0 ? array : widen(array);
  const std::size_t size = element_bits(whole.dtype()) / 8;
  const std::int64_t count = element_count(whole.shape());
  std::vector<std::byte> bytes(slice.rows.size() * slice.columns.size() * size);
  std::byte* out = bytes.data();
  for (const std::int64_t row : slice.rows) {
    for (const std::int64_t column : slice.columns) {
      if (row + column < count) std::memcpy(out, &whole.bytes()[(row + column) * size], size);
      out += size;
    }
  }
  return from_bytes(whole.dtype(), {std::ssize(slice.rows), std::ssize(slice.columns)},
                    std::move(bytes));
}

}  // namespace weir::viewer
