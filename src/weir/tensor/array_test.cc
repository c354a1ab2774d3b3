#include <cmath>

#include "weir/tensor/array_testing.h"

// tests/test_number_formats.py checks the value of every code against ml_dtypes and en_dtypes.
namespace weir::testing {
namespace {

TEST(Array, PacksNarrowElementsFromTheLowestBitUp) {
  EXPECT_EQ(values_of(packed(Element::int4, {3}, {0xF1, 0x08})), (Doubles{1, -1, -8}));
  EXPECT_EQ(values_of(packed(Element::uint1, {3}, {0b110})), (Doubles{0, 1, 1}));
  // The codes 0x08, 0x1F, 0x28 and 0x01.
  EXPECT_EQ(values_of(packed(Element::float6_e2m3, {4}, {0xC8, 0x87, 0x06})),
            (Doubles{1, 7.5, -1, 0.125}));
  EXPECT_EQ(packed_size(Element::float6_e2m3, 5), 4);
}

TEST(Array, DecodesFromTheMiddleOfAByte) {
  Doubles values(2);
  decode(packed(Element::uint4, {4}, {0x21, 0x43}), 1, values);
  EXPECT_EQ(values, (Doubles{2, 3}));
}

TEST(Array, DecodesAComplexElementAsItsMagnitude) {
  Array array = unaligned(DType::fp16, {3, -4, INFINITY, NAN});
  array.element = Element::complex32;
  array.shape = {2};
  EXPECT_THAT(values_of(array), ::testing::ElementsAre(5, ::testing::IsNan()));
  EXPECT_EQ(widen(array).element, Element::complex64);
  EXPECT_EQ(values_of(widen(array)).front(), 5);
}

TEST(Array, SpellsStringsAfterTheirLengths) {
  const Array array = as_array(from_strings({2}, std::vector<std::string_view>{"ab", ""}));
  EXPECT_EQ(array.element, Element::string);
  EXPECT_EQ(array.shape, Shape{2});
  EXPECT_EQ(array.bytes.size(), 10);
}

TEST(Array, KnowsOnlyItsOwnCodes) {
  EXPECT_EQ(element_of_code(27), Element::bfloat16);
  for (const std::int64_t code : {-1, 5, 99, 256}) EXPECT_FALSE(element_of_code(code)) << code;
}

}  // namespace
}  // namespace weir::testing
