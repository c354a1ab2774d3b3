#include "weir/probe/compare/relative_error.h"

#include <cmath>

#include "weir/base/testing.h"
#include "weir/tensor/testing.h"

namespace weir::compare {
namespace {

double error_of(const testing::Doubles& a, const testing::Doubles& b) {
  return relative_error(from_doubles(DType::fp64, {std::ssize(a)}, a),
                        from_doubles(DType::fp64, {std::ssize(b)}, b));
}

TEST(RelativeError, IsTheRatioOfNormsForOrdinaryValues) {
  EXPECT_DOUBLE_EQ(error_of({3, 4}, {3, 4.5}), 0.1);
  EXPECT_EQ(error_of({0, 0}, {0, 0}), 0);
  EXPECT_EQ(error_of({0, 0}, {0, 1e-9}), 1);
}

TEST(RelativeError, IsNotHiddenByAnOutlierOrAMask) {
  EXPECT_GT(error_of({1, -1, 1, -1, 1, 1e6}, {0, 0, 0, 0, 0, 1e6}), 0.99);
  EXPECT_DOUBLE_EQ(error_of({3, 4, -3.4e38, -3.4e38}, {3, 4.5, -65504, -INFINITY}), 0.1);
}

TEST(RelativeError, NoticesOneWildValue) {
  EXPECT_GT(error_of({1, 1, 1, 1}, {1, 1, 1, 1e6}), 1e4);
  EXPECT_EQ(error_of({1, -70000}, {1, -INFINITY}), INFINITY);
  EXPECT_EQ(error_of({1, NAN}, {1, NAN}), 0);
}

}  // namespace
}  // namespace weir::compare
