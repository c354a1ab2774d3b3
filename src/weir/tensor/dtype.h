#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <type_traits>
#include <utility>

namespace weir {

// Every type of element. Those up to `bytes` are the Open Inference Protocol's, and the only ones
// that requests hold. The rest are met inside models and in files.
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
  complex32,
  complex64,
  complex128,
  uint1,
  int4,
  uint4,
  hifloat8,
  float8_e5m2,
  float8_e5m2fnuz,
  float8_e4m3fn,
  float8_e4m3fnuz,
  float8_e8m0,
  float6_e3m2,
  float6_e2m3,
  float4_e2m1,
  float4_e1m2,
};

// An element of a `bytes` tensor. Its fixed size lets strings be padded, split and merged by the
// code that does so for numbers; all zeros is the empty string.
struct Bytes {
  const char* data;
  std::size_t size;

  [[nodiscard]] std::string_view view() const { return {data, size}; }
};

struct DTypeTraits {
  std::string_view numpy_name;
  std::size_t bits;
  std::uint8_t atb_code;  // In .bin files. Those from 200 are Weir's, for types that ATB lacks.
  std::string_view protocol_name;
};

// In the order of DType.
inline constexpr auto kDTypeTraits = std::to_array<DTypeTraits>({
    {"bool", 8, 12, "BOOL"},
    {"uint8", 8, 4, "UINT8"},
    {"uint16", 16, 7, "UINT16"},
    {"uint32", 32, 8, "UINT32"},
    {"uint64", 64, 10, "UINT64"},
    {"int8", 8, 2, "INT8"},
    {"int16", 16, 6, "INT16"},
    {"int32", 32, 3, "INT32"},
    {"int64", 64, 9, "INT64"},
    {"float16", 16, 1, "FP16"},
    {"bfloat16", 16, 27, "BF16"},
    {"float32", 32, 0, "FP32"},
    {"float64", 64, 11, "FP64"},
    {"string", 8 * sizeof(Bytes), 13, "BYTES"},
    {"complex32", 32, 33},
    {"complex64", 64, 16},
    {"complex128", 128, 17},
    {"uint1", 1, 30},
    {"int4", 4, 29},
    {"uint4", 4, 200},
    {"hifloat8", 8, 34},
    {"float8_e5m2", 8, 35},
    {"float8_e5m2fnuz", 8, 202},
    {"float8_e4m3fn", 8, 36},
    {"float8_e4m3fnuz", 8, 201},
    {"float8_e8m0", 8, 37},
    {"float6_e3m2", 6, 38},
    {"float6_e2m3", 6, 39},
    {"float4_e2m1", 4, 40},
    {"float4_e1m2", 4, 41},
});

constexpr const DTypeTraits& traits_of(DType dtype) {
  return kDTypeTraits[std::to_underlying(dtype)];
}

// The first whose traits `match`.
template <typename Match>
std::optional<DType> find_dtype(Match match) {
  const auto found = std::ranges::find_if(kDTypeTraits, match);
  if (found == kDTypeTraits.end()) return std::nullopt;
  return static_cast<DType>(found - kDTypeTraits.begin());
}

constexpr bool in_protocol(DType dtype) { return dtype <= DType::bytes; }

// The protocol says "FP32", and dumps and reports say "float32".
constexpr std::string_view numpy_name(DType dtype) { return traits_of(dtype).numpy_name; }
constexpr std::string_view to_string(DType dtype) {
  return in_protocol(dtype) ? traits_of(dtype).protocol_name : numpy_name(dtype);
}
std::optional<DType> parse_dtype(std::string_view name);  // One of the protocol's.

constexpr std::size_t element_bits(DType dtype) { return traits_of(dtype).bits; }
constexpr std::size_t element_size(DType dtype) { return element_bits(dtype) / 8; }

// The bytes that `count` elements take. Narrow ones are packed from the lowest bit up.
constexpr std::size_t packed_size(DType dtype, std::int64_t count) {
  return ((static_cast<std::size_t>(count) * element_bits(dtype)) + 7) / 8;
}

constexpr bool is_integer(DType dtype) { return dtype >= DType::uint8 && dtype <= DType::int64; }
constexpr bool is_floating(DType dtype) { return dtype >= DType::fp16 && dtype <= DType::fp64; }

// Calls `visitor.operator()<T>()` with the element type of `dtype`, which must be one of the
// protocol's, and not `bytes`.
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
    default:             break;
  }
  // clang-format on
  std::unreachable();
}

}  // namespace weir
