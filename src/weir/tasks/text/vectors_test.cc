#include "weir/tasks/text/vectors.h"

#include <cmath>

#include "weir/base/testing.h"

namespace weir::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::FloatEq;
using Floats = std::vector<float>;

Floats pooled(Pooling pooling, std::size_t skipped = 0) {
  return pool(pooling, Floats{9, -9, 1, -2, 3, -4, 7, -5}, 2, skipped);
}

TEST(Pool, FollowsEachRule) {
  EXPECT_THAT(pooled(Pooling::cls), ElementsAre(9, -9));
  EXPECT_THAT(pooled(Pooling::last_token), ElementsAre(7, -5));
  EXPECT_THAT(pooled(Pooling::max), ElementsAre(9, -2));
  EXPECT_THAT(pooled(Pooling::mean), ElementsAre(5, -5));
  EXPECT_THAT(pooled(Pooling::mean_sqrt_len), ElementsAre(10, -10));
  EXPECT_THAT(pooled(Pooling::weighted_mean), ElementsAre(4.8F, -4.5));
}

TEST(Pool, LeavesOutThePromptButKeepsThePositions) {
  EXPECT_THAT(pooled(Pooling::cls, 2), ElementsAre(3, -4));
  EXPECT_THAT(pooled(Pooling::max, 2), ElementsAre(7, -4));
  EXPECT_THAT(pooled(Pooling::mean, 2), ElementsAre(5, -4.5));
  EXPECT_THAT(pooled(Pooling::weighted_mean, 2), ElementsAre(37.0F / 7, -32.0F / 7));
}

TEST(Normalize, LeavesZerosAlone) {
  Floats vector = {3, -4};
  Floats zeros = {0, 0};
  normalize(vector);
  normalize(zeros);
  EXPECT_THAT(vector, ElementsAre(0.6F, -0.8F));
  EXPECT_THAT(zeros, ElementsAre(0, 0));
}

TEST(Scores, SurviveExtremeLogits) {
  Floats logits = {-2000, 1000, 1000};
  apply_softmax(logits);
  EXPECT_THAT(logits, ElementsAre(0, 0.5, 0.5));
  logits = {-2000, std::log(3.0F), 2000};
  apply_sigmoid(logits);
  EXPECT_THAT(logits, ElementsAre(0, FloatEq(0.75), 1));
}

TEST(Ranking, KeepsTiesInOrder) {
  EXPECT_THAT(ranking(std::vector<float>{1, 3, 1, 2}), ElementsAre(1, 3, 0, 2));
}

}  // namespace
}  // namespace weir::testing
