#include "weir/tensor/decode.h"

#include <array>
#include <cmath>
#include <cstring>
#include <functional>
#include <limits>

#include "weir/tensor/narrow.h"

namespace weir {
namespace {

template <typename Stored, auto convert = std::identity{}>
void decode_as(const Tensor& array, std::size_t begin, std::span<double> out) {
  const auto bytes = array.bytes().subspan(begin * sizeof(Stored), out.size() * sizeof(Stored));
  for (std::size_t i = 0; i < out.size(); ++i) {
    Stored stored;
    std::memcpy(&stored, &bytes[i * sizeof stored], sizeof stored);
    out[i] = static_cast<double>(convert(stored));
  }
}

template <typename Part, auto convert = std::identity{}>
void decode_complex(const Tensor& array, std::size_t begin, std::span<double> out) {
  constexpr auto magnitude = [](std::array<Part, 2> parts) {
    const double real = convert(parts[0]);
    const double imaginary = convert(parts[1]);
    // hypot lets an infinite part hide a NaN.
    if (std::isunordered(real, imaginary)) return std::numeric_limits<double>::quiet_NaN();
    return std::hypot(real, imaginary);
  };
  decode_as<std::array<Part, 2>, magnitude>(array, begin, out);
}

void decode_codes(const Tensor& array, std::size_t begin, std::span<double> out) {
  const std::span<const float> values = code_values(array.dtype());
  const std::size_t bits = element_bits(array.dtype());
  for (std::size_t i = 0; i < out.size(); ++i) {
    const std::size_t bit = (begin + i) * bits;
    // A 6-bit code may straddle two bytes.
    const auto first = std::to_integer<std::size_t>(array.bytes()[bit / 8]);
    const auto last = std::to_integer<std::size_t>(array.bytes()[(bit + bits - 1) / 8]);
    out[i] = values[((first | (last << 8U)) >> (bit % 8)) & (values.size() - 1)];
  }
}

template <typename Wide>
Tensor widen_to(DType dtype, const Tensor& array) {
  const std::int64_t count = element_count(array.shape());
  std::vector<std::byte> bytes(packed_size(dtype, count));
  std::byte* next = bytes.data();
  for_each_value(array, [&](std::int64_t /*index*/, double value) {
    const auto wide = static_cast<Wide>(value);
    std::memcpy(std::exchange(next, next + sizeof wide), &wide, sizeof wide);
  });
  return from_bytes(dtype, array.shape(), std::move(bytes));
}

}  // namespace

void decode(const Tensor& array, std::int64_t begin, std::span<double> out) {
  const auto at = static_cast<std::size_t>(begin);
  // clang-format off
  switch (array.dtype()) {
    case DType::fp16:    return decode_as<std::uint16_t, from_float16>(array, at, out);
    case DType::bf16:   return decode_as<std::uint16_t, from_bfloat16>(array, at, out);
    case DType::fp32:    return decode_as<float>(array, at, out);
    case DType::fp64:    return decode_as<double>(array, at, out);
    case DType::int8:       return decode_as<std::int8_t>(array, at, out);
    case DType::int16:      return decode_as<std::int16_t>(array, at, out);
    case DType::int32:      return decode_as<std::int32_t>(array, at, out);
    case DType::int64:      return decode_as<std::int64_t>(array, at, out);
    case DType::uint8:      return decode_as<std::uint8_t>(array, at, out);
    case DType::uint16:     return decode_as<std::uint16_t>(array, at, out);
    case DType::uint32:     return decode_as<std::uint32_t>(array, at, out);
    case DType::uint64:     return decode_as<std::uint64_t>(array, at, out);
    case DType::complex32:  return decode_complex<std::uint16_t, from_float16>(array, at, out);
    case DType::complex64:  return decode_complex<float>(array, at, out);
    case DType::complex128: return decode_complex<double>(array, at, out);
    default:                  return decode_codes(array, at, out);
  }
  // clang-format on
}

Tensor widen(const Tensor& array) {
  switch (array.dtype()) {
    case DType::boolean:
    case DType::bytes:
    case DType::int8:
    case DType::uint8:
      return array;
    case DType::int4:
      return widen_to<std::int8_t>(DType::int8, array);
    case DType::uint1:
    case DType::uint4:
      return widen_to<std::uint8_t>(DType::uint8, array);
    case DType::complex32: {
      const Tensor halves{
          DType::fp16, {2 * element_count(array.shape())}, array.bytes().data(), nullptr};
      const Tensor parts = widen_to<float>(DType::fp32, halves);
      return {DType::complex64, array.shape(), parts.bytes().data(), parts.owner()};
    }
    default:
      const bool known = element_bits(array.dtype()) > 8 && array.dtype() != DType::bf16;
      return known ? array : widen_to<float>(DType::fp32, array);
  }
}

}  // namespace weir
