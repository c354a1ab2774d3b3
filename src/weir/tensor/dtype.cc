#include "weir/tensor/dtype.h"

#include <array>

#include "weir/base/text.h"

namespace weir {
namespace {

// In the order of DType.
constexpr std::array<std::string_view, 14> kNames = {"BOOL", "UINT8", "UINT16", "UINT32", "UINT64",
                                                     "INT8", "INT16", "INT32",  "INT64",  "FP16",
                                                     "BF16", "FP32",  "FP64",   "BYTES"};

}  // namespace

std::string_view to_string(DType dtype) { return kNames[std::to_underlying(dtype)]; }

std::optional<DType> parse_dtype(std::string_view name) {
  for (std::size_t i = 0; i < kNames.size(); ++i) {
    if (equal_ignoring_case(name, kNames[i])) return static_cast<DType>(i);
  }
  return std::nullopt;
}

std::size_t element_size(DType dtype) {
  if (dtype == DType::bytes) return sizeof(Bytes);
  return visit_numeric(dtype, []<typename T> { return sizeof(T); });
}

}  // namespace weir
