#include "weir/tasks/text/rows.h"

#include <cmath>

#include "weir/base/each_target.h"
#include "weir/tensor/testing.h"

namespace weir::testing {
namespace {

using Rows = OnEachTarget;

// Small integers, whose sums are exact.
std::vector<float> integers(Dice& dice, std::size_t count) {
  std::vector<float> values(count);
  for (float& value : values) value = static_cast<float>(dice.between(-50, 50));
  return values;
}

TEST_P(Rows, FoldAsPlainLoopsDoAtEveryWidth) {
  Dice dice(1);
  for (std::size_t width = 1; width < 40; ++width) {
    const std::vector<float> weights = integers(dice, 5);
    const std::vector<float> rows = integers(dice, 5 * width);
    std::vector<float> sum = integers(dice, width);
    std::vector<float> highest = sum;
    std::vector<float> plain_sum = sum;
    std::vector<float> plain_highest = sum;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      plain_sum[i % width] += weights[i / width] * rows[i];
      plain_highest[i % width] = std::max(plain_highest[i % width], rows[i]);
    }
    add_weighted_rows(rows, weights, sum);
    raise_to_rows(rows, highest);
    EXPECT_EQ(sum, plain_sum);
    EXPECT_EQ(highest, plain_highest);
  }
}

TEST_P(Rows, HideNoNanBehindAMaximum) {
  std::vector<float> highest = {0};
  raise_to_rows(std::vector<float>{1, NAN, 2}, highest);
  EXPECT_TRUE(std::isnan(highest[0]));
}

INSTANTIATE_TEST_SUITE_P(Each, Rows, OnEachTarget::targets(), OnEachTarget::name);

}  // namespace
}  // namespace weir::testing
