#include "weir/tensor/array.h"

#include <algorithm>
#include <array>
#include <memory>

namespace weir {
namespace {

struct Traits {
  Element element;
  std::string_view name;
  std::size_t bits;
  std::optional<DType> dtype;
};

constexpr auto kTraits = std::to_array<Traits>({
    {Element::float32, "float32", 32, DType::fp32},
    {Element::float16, "float16", 16, DType::fp16},
    {Element::bfloat16, "bfloat16", 16, DType::bf16},
    {Element::float64, "float64", 64, DType::fp64},
    {Element::int8, "int8", 8, DType::int8},
    {Element::int16, "int16", 16, DType::int16},
    {Element::int32, "int32", 32, DType::int32},
    {Element::int64, "int64", 64, DType::int64},
    {Element::uint8, "uint8", 8, DType::uint8},
    {Element::uint16, "uint16", 16, DType::uint16},
    {Element::uint32, "uint32", 32, DType::uint32},
    {Element::uint64, "uint64", 64, DType::uint64},
    {Element::boolean, "bool", 8, DType::boolean},
    {Element::string, "string", 0, DType::bytes},
    {Element::complex32, "complex32", 32},
    {Element::complex64, "complex64", 64},
    {Element::complex128, "complex128", 128},
    {Element::uint1, "uint1", 1},
    {Element::int4, "int4", 4},
    {Element::uint4, "uint4", 4},
    {Element::hifloat8, "hifloat8", 8},
    {Element::float8_e5m2, "float8_e5m2", 8},
    {Element::float8_e5m2fnuz, "float8_e5m2fnuz", 8},
    {Element::float8_e4m3fn, "float8_e4m3fn", 8},
    {Element::float8_e4m3fnuz, "float8_e4m3fnuz", 8},
    {Element::float8_e8m0, "float8_e8m0", 8},
    {Element::float6_e3m2, "float6_e3m2", 6},
    {Element::float6_e2m3, "float6_e2m3", 6},
    {Element::float4_e2m1, "float4_e2m1", 4},
    {Element::float4_e1m2, "float4_e1m2", 4},
});

const Traits& traits_of(Element element) {
  return *std::ranges::find(kTraits, element, &Traits::element);
}

}  // namespace

std::string_view to_string(Element element) { return traits_of(element).name; }

std::optional<Element> element_of_code(std::int64_t code) {
  for (const Traits& traits : kTraits) {
    if (std::to_underlying(traits.element) == code) return traits.element;
  }
  return std::nullopt;
}

std::size_t element_bits(Element element) { return traits_of(element).bits; }

std::size_t packed_size(Element element, std::int64_t count) {
  return ((static_cast<std::size_t>(count) * element_bits(element)) + 7) / 8;
}

Array as_array(const Tensor& tensor) {
  const Element element = std::ranges::find(kTraits, tensor.dtype(), &Traits::dtype)->element;
  const Tensor raw = raw_form(tensor);
  return {element, tensor.shape(), raw.bytes(), raw.owner()};
}

Array owning_array(Element element, Shape shape, std::vector<std::byte> bytes) {
  const auto owner = std::make_shared<const std::vector<std::byte>>(std::move(bytes));
  return {element, std::move(shape), *owner, owner};
}

}  // namespace weir
