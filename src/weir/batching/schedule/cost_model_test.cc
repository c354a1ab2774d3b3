#include "weir/batching/schedule/cost_model.h"

#include <gtest/gtest.h>

namespace weir {
namespace {

void feed(CostModel& model, Cost truth, int rounds) {
  for (int round = 0; round < rounds; ++round) {
    for (const std::int64_t samples : {1, 3, 8}) {
      for (const std::int64_t elements : {5, 40, 250}) {
        model.observe(samples, elements,
                      from_seconds(truth.overhead +
                                   (static_cast<double>(samples) * truth.per_sample(elements))));
      }
    }
  }
}

TEST(CostModel, RecoversAllThreeTerms) {
  CostModel model;
  feed(model, {2.5e-3, 150e-6, 2e-7}, 1);
  EXPECT_NEAR(model.fit().overhead, 2.5e-3, 5e-5);
  EXPECT_NEAR(model.fit().linear, 150e-6, 1e-6);
  EXPECT_NEAR(model.fit().quadratic, 2e-7, 1e-8);
}

TEST(CostModel, TakesAllCostForOverheadUntilSizesVary) {
  CostModel model;
  EXPECT_GT(model.fit().overhead, 0);
  for (int i = 0; i < 10; ++i) model.observe(1, 128, from_seconds(0.01));
  EXPECT_NEAR(model.fit().overhead, 0.01, 1e-4);
  EXPECT_EQ(model.fit().per_sample(128), 0);
}

TEST(CostModel, ShrugsOffAStall) {
  CostModel model;
  feed(model, {1e-3, 1e-4, 0}, 3);
  model.observe(1, 5, from_seconds(2));
  EXPECT_NEAR(model.fit().overhead, 1e-3, 1e-4);
}

TEST(CostModel, FollowsAChange) {
  CostModel model;
  feed(model, {1e-3, 1e-4, 0}, 500);
  feed(model, {4e-3, 1e-4, 0}, 500);
  EXPECT_NEAR(model.fit().overhead, 4e-3, 2e-4);
}

}  // namespace
}  // namespace weir
