#include "weir/probe/compare/difference.h"

#include <cmath>

#include "weir/base/testing.h"
#include "weir/tensor/testing.h"

namespace weir::compare {
namespace {

using testing::Doubles;
using testing::unaligned;

bool agree(const Doubles& a, const Doubles& b, DType b_type = DType::fp32, Limits limits = {}) {
  return compare_values(unaligned(DType::fp32, a), unaligned(b_type, b), limits).reason.empty();
}

TEST(Difference, NonFiniteValuesMustMatchInKind) {
  EXPECT_TRUE(agree({NAN, INFINITY, -INFINITY}, {-NAN, INFINITY, -INFINITY}));
  EXPECT_FALSE(agree({INFINITY}, {-INFINITY}));
  EXPECT_FALSE(agree({NAN}, {INFINITY}));
  EXPECT_FALSE(agree({1}, {NAN}, DType::fp32, {.absolute = 1e300}));
}

TEST(Difference, NoiseFollowsTheSizeOfTheValuesAround) {
  EXPECT_TRUE(agree({1000, -1000, 0}, {1000, -1000, 0.01}));
  EXPECT_FALSE(agree({1e-20, 2e-20}, {1e-20, 3e-20}));
  EXPECT_FALSE(agree({-3e38, 1, 2}, {-3e38, 1, 2.1}));
}

TEST(Difference, TheCoarserTypeSetsTheTolerance) {
  EXPECT_TRUE(agree({1.003}, {1.003}, DType::bf16));
  EXPECT_FALSE(agree({1.003}, {1.003}, DType::bf16, {.relative = 1e-4}));
  EXPECT_TRUE(agree({3}, {3}, DType::int8));
  EXPECT_FALSE(agree({3}, {3, 3}));
}

TEST(Difference, SeesWhatDecodingWouldHide) {
  const auto complex = [](const Doubles& parts) {
    Tensor array = unaligned(DType::fp32, parts);
    return Tensor{DType::complex64, {1}, array.bytes().data(), array.owner()};
  };
  EXPECT_NE(compare_values(complex({0, 1}), complex({1, 0}), {}).reason, "");
  const auto hash = [](std::uint8_t low) {
    return testing::packed(DType::int64, {1}, {low, 0, 0, 0, 0, 0, 0, 0x40});
  };
  EXPECT_NE(compare_values(hash(0), hash(1), {}).reason, "");
}

TEST(Difference, FiguresCountOnlyWhereBothSidesHaveThem) {
  const Slot exact{.shape = {1}, .figures = {.nan = 0, .max = 0.1234567}};
  const Slot printed{.shape = {1}, .figures = {.max = 0.123457, .resolution = 1e-6}};
  const auto reason = [&](const Slot& other) {
    return compare_figures(exact, other, {}).value_or(Difference{"nothing"}).reason;
  };
  EXPECT_EQ(reason(printed), "");
  EXPECT_EQ(reason({.shape = {1}, .figures = {.nan = 1}}), "NaN count: 0 and 1");
  EXPECT_EQ(reason({.shape = {1}}), "nothing");
}

}  // namespace
}  // namespace weir::compare
