#include <array>
#include <cmath>
#include <cstring>
#include <functional>
#include <limits>

#include "weir/tensor/array.h"
#include "weir/tensor/for_each_value.h"
#include "weir/tensor/narrow.h"

namespace weir {
namespace {

template <typename Stored, auto convert = std::identity{}>
void decode_as(const Array& array, std::size_t begin, std::span<double> out) {
  const auto bytes = array.bytes.subspan(begin * sizeof(Stored), out.size() * sizeof(Stored));
  for (std::size_t i = 0; i < out.size(); ++i) {
    Stored stored;
    std::memcpy(&stored, &bytes[i * sizeof stored], sizeof stored);
    out[i] = static_cast<double>(convert(stored));
  }
}

template <typename Part, auto convert = std::identity{}>
void decode_complex(const Array& array, std::size_t begin, std::span<double> out) {
  constexpr auto magnitude = [](std::array<Part, 2> parts) {
    const double real = convert(parts[0]);
    const double imaginary = convert(parts[1]);
    // hypot lets an infinite part hide a NaN.
    if (std::isunordered(real, imaginary)) return std::numeric_limits<double>::quiet_NaN();
    return std::hypot(real, imaginary);
  };
  decode_as<std::array<Part, 2>, magnitude>(array, begin, out);
}

void decode_codes(const Array& array, std::size_t begin, std::span<double> out) {
  const std::span<const float> values = code_values(array.element);
  const std::size_t bits = element_bits(array.element);
  for (std::size_t i = 0; i < out.size(); ++i) {
    const std::size_t bit = (begin + i) * bits;
    // A 6-bit code may straddle two bytes.
    const auto first = std::to_integer<std::size_t>(array.bytes[bit / 8]);
    const auto last = std::to_integer<std::size_t>(array.bytes[(bit + bits - 1) / 8]);
    out[i] = values[((first | (last << 8U)) >> (bit % 8)) & (values.size() - 1)];
  }
}

template <typename Wide>
Array widen_to(Element element, const Array& array) {
  const std::int64_t count = element_count(array.shape);
  std::vector<std::byte> bytes(packed_size(element, count));
  std::byte* next = bytes.data();
  for_each_value(array, [&](std::int64_t /*index*/, double value) {
    const auto wide = static_cast<Wide>(value);
    std::memcpy(std::exchange(next, next + sizeof wide), &wide, sizeof wide);
  });
  return owning_array(element, array.shape, std::move(bytes));
}

}  // namespace

void decode(const Array& array, std::int64_t begin, std::span<double> out) {
  const auto at = static_cast<std::size_t>(begin);
  // clang-format off
  switch (array.element) {
    case Element::float16:    return decode_as<std::uint16_t, from_float16>(array, at, out);
    case Element::bfloat16:   return decode_as<std::uint16_t, from_bfloat16>(array, at, out);
    case Element::float32:    return decode_as<float>(array, at, out);
    case Element::float64:    return decode_as<double>(array, at, out);
    case Element::int8:       return decode_as<std::int8_t>(array, at, out);
    case Element::int16:      return decode_as<std::int16_t>(array, at, out);
    case Element::int32:      return decode_as<std::int32_t>(array, at, out);
    case Element::int64:      return decode_as<std::int64_t>(array, at, out);
    case Element::uint8:      return decode_as<std::uint8_t>(array, at, out);
    case Element::uint16:     return decode_as<std::uint16_t>(array, at, out);
    case Element::uint32:     return decode_as<std::uint32_t>(array, at, out);
    case Element::uint64:     return decode_as<std::uint64_t>(array, at, out);
    case Element::complex32:  return decode_complex<std::uint16_t, from_float16>(array, at, out);
    case Element::complex64:  return decode_complex<float>(array, at, out);
    case Element::complex128: return decode_complex<double>(array, at, out);
    default:                  return decode_codes(array, at, out);
  }
  // clang-format on
}

Array widen(const Array& array) {
  switch (array.element) {
    case Element::boolean:
    case Element::string:
    case Element::int8:
    case Element::uint8:
      return array;
    case Element::int4:
      return widen_to<std::int8_t>(Element::int8, array);
    case Element::uint1:
    case Element::uint4:
      return widen_to<std::uint8_t>(Element::uint8, array);
    case Element::complex32: {
      const Array halves{Element::float16, {2 * element_count(array.shape)}, array.bytes};
      const Array parts = widen_to<float>(Element::float32, halves);
      return {Element::complex64, array.shape, parts.bytes, parts.owner};
    }
    default:
      const bool known = element_bits(array.element) > 8 && array.element != Element::bfloat16;
      return known ? array : widen_to<float>(Element::float32, array);
  }
}

}  // namespace weir
