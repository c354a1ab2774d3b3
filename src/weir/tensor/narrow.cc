#include "weir/tensor/narrow.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <map>
#include <vector>

namespace weir {
namespace {

constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
constexpr float kInf = std::numeric_limits<float>::infinity();

constexpr int low_bits(int code, int count) { return code & ((1 << count) - 1); }

// A sign, an exponent and a mantissa, with denormals as in IEEE 754 but no special codes.
float plain_float(int code, int exponent_bits, int mantissa_bits, int bias) {
  const int exponent = low_bits(code >> mantissa_bits, exponent_bits);
  const int significand = low_bits(code, mantissa_bits) + (exponent > 0 ? 1 << mantissa_bits : 0);
  const float magnitude =
      std::ldexp(static_cast<float>(significand), std::max(exponent, 1) - bias - mantissa_bits);
  return code >> (exponent_bits + mantissa_bits) != 0 ? -magnitude : magnitude;
}

// A prefix tells how the seven bits after the sign are shared between the exponent and the
// mantissa.
float hifloat8(int code) {
  if (code >= 0x80) return code == 0x80 ? kNan : -hifloat8(code - 0x80);
  if (code == 0x6F) return kInf;
  if (code < 0b1000) return code == 0 ? 0 : std::ldexp(1.0F, code - 23);
  const int exponent_bits =
      code >= 0b110'0000 ? 4 : std::bit_width(static_cast<unsigned>(code)) - 4;
  const int mantissa_bits = std::min(3, 5 - exponent_bits);
  int exponent = 0;
  if (exponent_bits > 0) {
    // The field's first bit is its sign, and stands where an implied 1 belongs.
    const int field = low_bits(code >> mantissa_bits, exponent_bits);
    const int first = 1 << (exponent_bits - 1);
    exponent = (field & first) != 0 ? -field : field | first;
  }
  const int significand = (1 << mantissa_bits) + low_bits(code, mantissa_bits);
  return std::ldexp(static_cast<float>(significand), exponent - mantissa_bits);
}

float value_of(DType dtype, int code) {
  // clang-format off
  switch (dtype) {
    case DType::boolean:         return code != 0 ? 1 : 0;
    case DType::int4:            return static_cast<float>(code < 8 ? code : code - 16);
    case DType::float4_e1m2:     return plain_float(code, 1, 2, 1);
    case DType::float4_e2m1:     return plain_float(code, 2, 1, 1);
    case DType::float6_e2m3:     return plain_float(code, 2, 3, 1);
    case DType::float6_e3m2:     return plain_float(code, 3, 2, 3);
    case DType::float8_e4m3fn:   return code % 0x80 == 0x7F ? kNan : plain_float(code, 4, 3, 7);
    case DType::float8_e4m3fnuz: return code == 0x80 ? kNan : plain_float(code, 4, 3, 8);
    case DType::float8_e5m2fnuz: return code == 0x80 ? kNan : plain_float(code, 5, 2, 16);
    case DType::float8_e8m0:     return code == 0xFF ? kNan : std::ldexp(1.0F, code - 127);
    case DType::hifloat8:        return hifloat8(code);
    case DType::float8_e5m2:     return from_float16(static_cast<std::uint16_t>(code << 8));
    default:                       return static_cast<float>(code);
  }
  // clang-format on
}

}  // namespace

std::span<const float> code_values(DType dtype) {
  static const auto tables = [] {
    std::map<DType, std::vector<float>> all;
    for (std::size_t type = 0; type < kDTypeTraits.size(); ++type) {
      const auto each = static_cast<DType>(type);
      if (element_bits(each) > 8) continue;
      for (int code = 0; code < 1 << element_bits(each); ++code) {
        all[each].push_back(value_of(each, code));
      }
    }
    return all;
  }();
  return tables.at(dtype);
}

}  // namespace weir
