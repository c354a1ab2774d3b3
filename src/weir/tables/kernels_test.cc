#include "weir/tables/kernels.h"

#include <cmath>
#include <random>

#include "weir/base/each_target.h"
#include "weir/tables/testing.h"

namespace weir::testing {
namespace {

constexpr std::array kLengths = {1, 3, 4, 15, 16, 17, 100};

Floats random_floats(std::size_t count, unsigned seed, float least = -1) {
  std::mt19937 random(seed);
  Floats values(count);
  for (float& value : values) value = std::uniform_real_distribution(least, 1.0F)(random);
  return values;
}

using Kernels = OnEachTarget;
INSTANTIATE_TEST_SUITE_P(On, Kernels, OnEachTarget::targets(), OnEachTarget::name);

TEST_P(Kernels, AddClampAndSquare) {
  for (const int length : kLengths) {
    const Floats before = random_floats(length, 1);
    const Floats from = random_floats(length, 2);
    Floats into = before;
    tables::add_scaled(into, 0.5F, from);
    tables::clamp(into, -0.25F, 0.75F);
    double squares = 0;
    for (int i = 0; i < length; ++i) {
      EXPECT_EQ(into[i], std::clamp(before[i] + (0.5F * from[i]), -0.25F, 0.75F));
      squares += from[i] * from[i];
    }
    EXPECT_NEAR(tables::mean_square(from), squares / length, 1e-6);
  }
}

TEST_P(Kernels, NoticeANanAnywhereEvenAfterClamping) {
  for (int at = 0; at < 35; ++at) {
    Floats values(35);
    EXPECT_TRUE(tables::all_finite(values));
    values[at] = -INFINITY;
    EXPECT_FALSE(tables::all_finite(values));
    values[at] = NAN;
    tables::clamp(values, -1, 1);
    EXPECT_FALSE(tables::all_finite(values));
  }
}

TEST_P(Kernels, Adagrad) {
  for (const int length : kLengths) {
    const Floats g = random_floats(length, 1);
    const Floats before = random_floats(length, 2, 0);
    Floats squares = before;
    Floats weights(length, 1);
    tables::adagrad_step(weights, squares, g, 0.1F, 0.01F);
    for (int i = 0; i < length; ++i) {
      EXPECT_NEAR(squares[i], before[i] + (g[i] * g[i]), 1e-6);
      EXPECT_NEAR(weights[i], 1 - (0.1 * g[i] / (std::sqrt(squares[i]) + 0.01)), 1e-6);
    }
  }
}

TEST_P(Kernels, Adam) {
  for (const int length : kLengths) {
    const Floats g = random_floats(length, 1);
    const Floats before = random_floats(2UL * length, 2, 0);
    Floats moments = before;
    Floats weights(length, 1);
    tables::adam_step(weights, moments, g, {0.1F, 0.2F, 0.3F, 2, 0.01F});
    for (int i = 0; i < length; ++i) {
      const double first = (0.9 * before[i]) + (0.1 * g[i]);
      const double second = (0.8 * before[length + i]) + (0.2 * g[i] * g[i]);
      EXPECT_NEAR(moments[i], first, 1e-6);
      EXPECT_NEAR(moments[length + i], second, 1e-6);
      EXPECT_NEAR(weights[i], 1 - (0.3 * first / (std::sqrt(2 * second) + 0.01)), 1e-6);
    }
  }
}

}  // namespace
}  // namespace weir::testing
