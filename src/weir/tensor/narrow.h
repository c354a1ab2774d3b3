#pragma once

#include <bit>
#include <cstdint>
#include <span>

#include "weir/tensor/decode.h"

// What the codes of the types narrower than float32 stand for. Every one is exactly a float32.
namespace weir {

inline float from_bfloat16(std::uint16_t code) {
  return std::bit_cast<float>(std::uint32_t{code} << 16U);
}

// A cast from _Float16 is a library call on baseline x86-64.
inline float from_float16(std::uint16_t code) {
  const std::uint32_t magnitude = code & 0x7FFFU;
  const float rebiased = std::bit_cast<float>(magnitude << 13U) * 0x1p112F;
  const std::uint32_t special = magnitude >= 0x7C00U ? 0x7F80'0000U : 0;
  const std::uint32_t sign = (code & 0x8000U) << 16U;
  return std::bit_cast<float>(std::bit_cast<std::uint32_t>(rebiased) | special | sign);
}

// Indexed by code, for a type of at most 8 bits other than int8.
std::span<const float> code_values(DType dtype);

}  // namespace weir
