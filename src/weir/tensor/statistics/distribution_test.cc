#include "weir/tensor/statistics/distribution.h"

#include <cmath>

#include "weir/tensor/testing.h"

namespace weir::testing {
namespace {

using Counts = std::vector<std::int64_t>;

TEST(Histogram, ClosesOnlyItsLastBin) {
  const Tensor array = unaligned(DType::fp32, {-1, 0, 0.5, 1, 2, 3, NAN, INFINITY});
  EXPECT_EQ(histogram(array, 0, 2, 2), (Counts{2, 2}));
}

TEST(Histogram, TakesTheWidestAndTheNarrowestRange) {
  const Tensor array = unaligned(DType::fp64, {-1.5e308, 1, 1.5e308});
  EXPECT_EQ(histogram(array, -1.5e308, 1.5e308, 3), (Counts{1, 1, 1}));
  EXPECT_EQ(histogram(array, 1, 1, 2), (Counts{0, 1}));
}

TEST(TopK, RanksFiniteValuesByMagnitudeAndThenByPlace) {
  const Tensor array = unaligned(DType::fp32, {2, NAN, -5, INFINITY, -2, 2, 3});
  EXPECT_EQ(top_k(array, 4), (std::vector<Ranked>{{2, -5}, {6, 3}, {0, 2}, {4, -2}}));
  EXPECT_EQ(top_k(array, 100).size(), 5);
  EXPECT_TRUE(top_k(array, 0).empty());
}

}  // namespace
}  // namespace weir::testing
