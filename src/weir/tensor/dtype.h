#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <type_traits>
#include <utility>

namespace weir {

// The datatypes of the Open Inference Protocol.
enum class DType : std::uint8_t {
  boolean,
  uint8,
  uint16,
  uint32,
  uint64,
  int8,
  int16,
  int32,
  int64,
  fp16,
  bf16,
  fp32,
  fp64,
  bytes,
};

// An element of a `bytes` tensor. Its fixed size lets strings be padded, split and merged by the
// code that does so for numbers; all zeros is the empty string.
struct Bytes {
  const char* data;
  std::size_t size;

  [[nodiscard]] std::string_view view() const { return {data, size}; }
};

std::string_view to_string(DType dtype);  // "FP32"
std::optional<DType> parse_dtype(std::string_view name);
std::size_t element_size(DType dtype);

constexpr bool is_integer(DType dtype) { return dtype >= DType::uint8 && dtype <= DType::int64; }
constexpr bool is_floating(DType dtype) { return dtype >= DType::fp16 && dtype <= DType::fp64; }

// Calls `visitor.operator()<T>()` with the element type of `dtype`, which must not be `bytes`.
template <typename Visitor>
decltype(auto) visit_numeric(DType dtype, Visitor visitor) {
  // clang-format off
  switch (dtype) {
    case DType::boolean: return visitor.template operator()<bool>();
    case DType::uint8:   return visitor.template operator()<std::uint8_t>();
    case DType::uint16:  return visitor.template operator()<std::uint16_t>();
    case DType::uint32:  return visitor.template operator()<std::uint32_t>();
    case DType::uint64:  return visitor.template operator()<std::uint64_t>();
    case DType::int8:    return visitor.template operator()<std::int8_t>();
    case DType::int16:   return visitor.template operator()<std::int16_t>();
    case DType::int32:   return visitor.template operator()<std::int32_t>();
    case DType::int64:   return visitor.template operator()<std::int64_t>();
    case DType::fp16:    return visitor.template operator()<_Float16>();
    case DType::bf16:    return visitor.template operator()<__bf16>();
    case DType::fp32:    return visitor.template operator()<float>();
    case DType::fp64:    return visitor.template operator()<double>();
    case DType::bytes:   break;
  }
  // clang-format on
  std::unreachable();
}

}  // namespace weir
