#include "tally.h"

#include <gtest/gtest.h>

#include <array>

namespace weir::libtorch {
namespace {

// As two threads would: a run of four each, and then a merge.
WeirSummary summarize(const std::array<float, 8>& values) {
  Tally first = Tally::empty();
  Tally second = Tally::empty();
  first.add_run<4>(values.data(), 0);
  second.add_run<4>(values.data() + 4, 4);
  second.merge(first);
  return second.summary(8);
}

TEST(Tally, IsRightAtAnyScale) {
  for (const float scale : {1.0F, 1e30F, 1e-30F, 1e-20F}) {
    const WeirSummary found = summarize({3 * scale, 0, -4 * scale, 0, 0, 12 * scale, 0, 0});
    EXPECT_EQ(found.min, -4 * scale);
    EXPECT_EQ(found.max, 12 * scale);
    EXPECT_NEAR(found.mean / scale, 11.0 / 8, 1e-6);
    EXPECT_NEAR(found.norm / scale, 13, 1e-5);
    EXPECT_EQ(found.zeros, 5);
    EXPECT_EQ(found.first_nan, WEIR_UNKNOWN);
  }
}

TEST(Tally, LeavesOutAndFindsWhatIsNotFinite) {
  const WeirSummary found = summarize({1, 2, -INFINITY, NAN, NAN, INFINITY, INFINITY, 6});
  EXPECT_EQ(std::tuple(found.min, found.max, found.mean), std::tuple(1, 6, 3));
  EXPECT_EQ(std::tuple(found.nan, found.pos_inf, found.neg_inf), std::tuple(2, 2, 1));
  EXPECT_EQ(std::tuple(found.first_nan, found.first_inf), std::tuple(3, 2));
}

}  // namespace
}  // namespace weir::libtorch
