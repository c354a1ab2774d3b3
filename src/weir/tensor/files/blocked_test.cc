#include "weir/tensor/files/blocked.h"

#include <numeric>

#include "weir/tensor/testing.h"

// tests/test_inspect.py checks every layout against NumPy's pad, reshape and transpose.
namespace weir::testing {
namespace {

using ::testing::HasSubstr;

// Each stored element holds its own offset.
Result<Tensor> offsets(std::string_view format, const Shape& stored, const Shape& logical) {
  Doubles values(element_count(stored));
  std::ranges::iota(values, 0);
  return unblock(from_doubles(DType::int32, stored, values), must(parse_format(format)), logical);
}

TEST(Blocked, LeavesOutThePadding) {
  EXPECT_EQ(values_of(must(offsets("NC1HWC0", {1, 2, 1, 2, 2}, {1, 3, 1, 2}))),
            (Doubles{0, 2, 1, 3, 4, 6}));
  EXPECT_EQ(values_of(must(offsets("fractal_z", {2, 1, 16, 2}, {2, 3, 1, 1}))),
            (Doubles{0, 1, 32, 2, 3, 34}));
}

TEST(Blocked, TakesStoredAxesMergedOrApart) {
  for (const Shape& stored : {Shape{1, 2, 16, 2}, Shape{2, 1, 16, 2}, Shape{2, 16, 2}}) {
    EXPECT_EQ(values_of(must(offsets("fractal_nz", stored, {2, 3}))),
              (Doubles{0, 1, 32, 2, 3, 34}));
  }
}

TEST(Blocked, WidensPackedElements) {
  const Tensor stored = packed(DType::int4, {1, 1, 1, 2, 2}, {0x21, 0x4F});
  EXPECT_EQ(values_of(must(unblock(stored, 3, {1, 2, 1, 2}))), (Doubles{1, -1, 2, 4}));
}

TEST(Blocked, RefusesAShapeThatDoesNotFit) {
  EXPECT_THAT(error_of(offsets("fractal_nz", {1, 2, 48, 16}, {32, 48})),
              HasSubstr("is stored as [3, 2, 16, 16], but this array is [1, 2, 48, 16]"));
  EXPECT_THAT(error_of(offsets("nc1hwc0", {1, 1, 1, 1, 2}, {2})), HasSubstr("4 axes"));
  EXPECT_THAT(error_of(offsets("fractal_nz", {16, 16}, {16, 16})), HasSubstr("not made of blocks"));
  EXPECT_THAT(error_of(offsets("nd", {1, 1, 2}, {2})), HasSubstr("format nd is not"));
  EXPECT_FALSE(offsets("nc1hwc0", {1, 1, 1, 1, 2}, {1, 0, 1, 1}));
}

}  // namespace
}  // namespace weir::testing
