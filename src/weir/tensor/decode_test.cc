#include <cmath>

#include "weir/tensor/testing.h"

// tests/test_number_formats.py checks the value of every code against ml_dtypes and en_dtypes.
namespace weir::testing {
namespace {

TEST(Tensor, PacksNarrowElementsFromTheLowestBitUp) {
  EXPECT_EQ(values_of(packed(DType::int4, {3}, {0xF1, 0x08})), (Doubles{1, -1, -8}));
  EXPECT_EQ(values_of(packed(DType::uint1, {3}, {0b110})), (Doubles{0, 1, 1}));
  // The codes 0x08, 0x1F, 0x28 and 0x01.
  EXPECT_EQ(values_of(packed(DType::float6_e2m3, {4}, {0xC8, 0x87, 0x06})),
            (Doubles{1, 7.5, -1, 0.125}));
  EXPECT_EQ(packed_size(DType::float6_e2m3, 5), 4);
}

TEST(Tensor, DecodesFromTheMiddleOfAByte) {
  Doubles values(2);
  decode(packed(DType::uint4, {4}, {0x21, 0x43}), 1, values);
  EXPECT_EQ(values, (Doubles{2, 3}));
}

TEST(Tensor, DecodesAComplexElementAsItsMagnitude) {
  const Tensor parts = unaligned(DType::fp16, {3, -4, INFINITY, NAN});
  const Tensor array(DType::complex32, {2}, parts.bytes().data(), nullptr);
  EXPECT_THAT(values_of(array), ::testing::ElementsAre(5, ::testing::IsNan()));
  EXPECT_EQ(widen(array).dtype(), DType::complex64);
  EXPECT_EQ(values_of(widen(array)).front(), 5);
}

TEST(Tensor, SpellsStringsAfterTheirLengths) {
  EXPECT_EQ(raw(from_strings({2}, std::vector<std::string_view>{"ab", ""})),
            std::string("\2\0\0\0ab\0\0\0\0", 10));
}

}  // namespace
}  // namespace weir::testing
