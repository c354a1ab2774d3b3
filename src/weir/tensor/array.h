#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "weir/tensor/tensor.h"

namespace weir {

// Every type of element that the probe reads. Up to 41 the values are ATB's dtype codes; the rest
// are ONNX's types for which ATB has none.
enum class Element : std::uint8_t {
  float32 = 0,
  float16 = 1,
  int8 = 2,
  int32 = 3,
  uint8 = 4,
  int16 = 6,
  uint16 = 7,
  uint32 = 8,
  int64 = 9,
  uint64 = 10,
  float64 = 11,
  boolean = 12,
  string = 13,  // Each after its 32-bit length.
  complex64 = 16,
  complex128 = 17,
  bfloat16 = 27,
  int4 = 29,
  uint1 = 30,
  complex32 = 33,
  hifloat8 = 34,
  float8_e5m2 = 35,
  float8_e4m3fn = 36,
  float8_e8m0 = 37,
  float6_e3m2 = 38,
  float6_e2m3 = 39,
  float4_e2m1 = 40,
  float4_e1m2 = 41,
  uint4 = 200,
  float8_e4m3fnuz = 201,
  float8_e5m2fnuz = 202,
};

std::string_view to_string(Element element);  // As the enumerator, but "bool".
std::optional<Element> element_of_code(std::int64_t code);

std::size_t element_bits(Element element);  // 0 for strings.

// The bytes that `count` elements take, other than strings. Narrow ones are packed from the lowest
// bit up.
std::size_t packed_size(Element element, std::int64_t count);

// A row-major array of any Element. `bytes` need not be aligned, and last as long as `owner`, or
// without one as long as whoever made the array says.
struct Array {
  Element element = Element::float32;
  Shape shape;
  std::span<const std::byte> bytes;
  Owner owner;
};

// It shares the elements, unless they are strings.
Array as_array(const Tensor& tensor);

// Elements [begin, begin + out.size()) of an array that is not of strings. A complex element gives
// its magnitude.
void decode(const Array& array, std::int64_t begin, std::span<double> out);

// The same values in a type that NumPy has: float32, int8, uint8 or complex64. An array already of
// such a type is shared.
Array widen(const Array& array);

Array owning_array(Element element, Shape shape, std::vector<std::byte> bytes);

}  // namespace weir
