#include "weir/tensor/compare.h"

#include <cmath>

#include "weir/tensor/testing.h"

namespace weir::testing {
namespace {

std::string difference(const Tensor& actual, const Tensor& expected) {
  return find_difference({actual}, {expected}, default_tolerance(expected.dtype()),
                         magnitudes_of(expected).median)
      .value_or("");
}

TEST(Compare, AllowsRoundingAndNoMore) {
  EXPECT_EQ(difference(floats({2}, {1, 1.0001}), floats({2}, {1, 1})), "");
  EXPECT_EQ(difference(floats({2}, {1, 1.001}), floats({2}, {1, 1})), "element 1 is 1.001, not 1");
}

TEST(Compare, JudgesAValueNearZeroByThoseAroundIt) {
  EXPECT_EQ(difference(floats({3}, {900, -900, 0.01}), floats({3}, {900, -900, 0.02})), "");
}

TEST(Compare, OneHugeValueDoesNotHideTheRest) {
  EXPECT_NE(difference(floats({3}, {-1e9, 1, 2}), floats({3}, {-1e9, 1, 2.1})), "");
}

TEST(Compare, NanEqualsOnlyNan) {
  EXPECT_EQ(difference(floats({2}, {NAN, INFINITY}), floats({2}, {NAN, INFINITY})), "");
  EXPECT_NE(difference(floats({1}, {NAN}), floats({1}, {1})), "");
  EXPECT_NE(difference(floats({1}, {1e38}), floats({1}, {INFINITY})), "");
}

TEST(Compare, IntegersAndShapesAreExact) {
  EXPECT_NE(difference(integers({1}, {1'000'001}), integers({1}, {1'000'000})), "");
  EXPECT_EQ(difference(floats({1, 1}, {1}), floats({1}, {1})), "it is FP32 [1, 1], not FP32 [1]");
}

}  // namespace
}  // namespace weir::testing
