#include "weir/batching/schedule/queue.h"

#include <gtest/gtest.h>

#include <format>
#include <random>
#include <set>

#include "weir/batching/schedule/buckets.h"

namespace weir {
namespace {

using namespace std::chrono_literals;

// For a model with one input of one variable axis.
Policy policy_of(Policy policy) {
  policy.paddable = 1;
  policy.footprint = {{{.lengths = {0}}}};
  return policy;
}

// Requests are named a, b, c... in the order that they come.
class Scene {
 public:
  explicit Scene(const Policy& policy, Mode mode = Mode::padded) : queue(policy_of(policy), mode) {}

  Scene& add(Job job, Priority priority = 1) {
    job.request = next_++;
    job.end = std::max<std::int64_t>(job.end, 1);
    job.priority = priority;
    std::list<Job> jobs = {job};
    queue.push(jobs);
    return *this;
  }

  Scene& sized(std::initializer_list<std::int64_t> samples) {
    for (const std::int64_t count : samples) add({.end = count});
    return *this;
  }

  Scene& of_lengths(std::initializer_list<std::int64_t> lengths) {
    for (const std::int64_t length : lengths) add({.lengths = {length}});
    return *this;
  }

  // Teaches the queue that an execution costs as much as `overhead` elements.
  Scene& costing(double overhead) {
    for (const std::int64_t samples : {1, 4}) {
      for (const std::int64_t length : {10, 100}) {
        queue.costs().observe(
            samples, length,
            from_seconds(1e-3 * (overhead + static_cast<double>(samples * length))));
      }
    }
    return *this;
  }

  // Such as "a3 b1", for three samples of the first request and one of the second.
  std::string take(Time now = {}) {
    std::string batch;
    for (const Job& slice : queue.take(now)) {
      batch += std::format("{}{:c}{}", batch.empty() ? "" : " ", 'a' + slice.request,
                           slice.end - slice.begin);
    }
    return batch;
  }

  std::string drain() {
    std::string batches;
    while (!queue.empty()) batches += "[" + take() + "]";
    return batches;
  }

  Queue queue;

 private:
  RequestId next_ = 0;
};

TEST(Fill, SplitsToFillEachBatch) {
  EXPECT_EQ(Scene({.max_samples = 4}).sized({3, 3, 3}).drain(), "[a3 b1][b2 c2][c1]");
  EXPECT_EQ(Scene({.max_samples = 4}).sized({10}).drain(), "[a4][a4][a2]");
}

TEST(Fill, KeepsRequestsWholeWithoutSplit) {
  EXPECT_EQ(Scene({.max_samples = 4, .split = false}).sized({3, 3, 3}).drain(), "[a3][b3][c3]");
  EXPECT_EQ(Scene({.max_samples = 4, .split = false}).sized({3, 3, 1}).drain(), "[a3 c1][b3]");
}

TEST(Fill, OverrunsOnce) {
  for (const bool split : {true, false}) {
    EXPECT_EQ(Scene({.max_samples = 4, .split = split, .overrun = true}).sized({3, 3, 3}).drain(),
              "[a3 b3][c3]");
  }
}

TEST(Fill, RunsASampleOverTheElementBudgetAlone) {
  EXPECT_EQ(Scene({.max_elements = 8}).of_lengths({9, 4, 4, 4}).drain(), "[a1][b1 c1][d1]");
}

TEST(Buckets, AreFewAndStopAtTheLimit) {
  std::set<std::int64_t> buckets;
  for (std::int64_t size = 1; size <= 100; ++size) buckets.insert(bucket_of(size, 100));
  EXPECT_EQ(buckets, (std::set<std::int64_t>{1, 2, 4, 8, 12, 16, 24, 32, 48, 64, 96, 100}));
  EXPECT_EQ(bucket_of(101, 100), 101);
}

TEST(Buckets, MakePaddingWithinOneFree) {
  EXPECT_EQ(Scene({}).costing(10).of_lengths({33, 48, 200}).drain(), "[a1][b1][c1]");
  EXPECT_EQ(Scene({.bucket_limits = Lengths{256}}).costing(10).of_lengths({33, 48, 200}).drain(),
            "[a1 b1][c1]");
}

TEST(Buckets, CountAgainstTheElementBudget) {
  EXPECT_EQ(
      Scene({.max_elements = 100, .bucket_limits = Lengths{256}}).of_lengths({33, 33, 33}).drain(),
      "[a1 b1][c1]");
}

TEST(Budget, FallsWhenMemoryRunsOutAndRecoversByDoubling) {
  Scene scene({.max_elements = 8});
  scene.add({.end = 100, .lengths = {1}}).queue.lower_budget(5, Time());
  EXPECT_EQ(scene.take(Time() + Queue::kRecovery - 1ns), "a2");
  EXPECT_EQ(scene.take(Time() + Queue::kRecovery), "a4");
  EXPECT_EQ(scene.take(Time() + (2 * Queue::kRecovery)), "a8");
  EXPECT_EQ(scene.take(Time() + (3 * Queue::kRecovery)), "a8");
}

TEST(Fill, CountsPaddingAgainstTheElementBudget) {
  EXPECT_EQ(Scene({.max_elements = 8}).of_lengths({1, 1, 3}).drain(), "[a1 b1][c1]");
}

TEST(Fill, CountsPackedSamplesByTheirOwnSizes) {
  const std::vector<std::int64_t> running = {0, 1, 2, 11, 14, 19};
  EXPECT_EQ(Scene({.max_elements = 8}).add({.end = 5, .packed_elements = running}).drain(),
            "[a2][a1][a2]");
}

TEST(Queue, PassesOverWhatCannotJoin) {
  Scene scene({});
  for (const char* batch_key : {"k=1", "k=2", "k=1", "k=2"}) scene.add({.batch_key = batch_key});
  EXPECT_EQ(scene.drain(), "[a1 c1][b1 d1]");
}

TEST(Queue, MergesOnlyEqualLengthsInSameShapeMode) {
  EXPECT_EQ(Scene({}, Mode::same_shape).of_lengths({5, 7, 5}).drain(), "[a1 c1][b1]");
}

TEST(Queue, NeitherMergesNorSplitsInSoloMode) {
  EXPECT_EQ(Scene({.max_samples = 4}, Mode::solo).sized({1, 10}).drain(), "[a1][b10]");
}

TEST(Queue, NeverPadsAJobThatForbidsIt) {
  Scene scene({});
  scene.of_lengths({7}).add({.lengths = {5}, .mode = Mode::same_shape}).of_lengths({6});
  EXPECT_EQ(scene.drain(), "[a1 c1][b1]");
}

TEST(Queue, DemotionReachesJobsAlreadyQueued) {
  Scene scene({});
  scene.of_lengths({5, 7}).queue.restrict_to(Mode::same_shape);
  EXPECT_EQ(scene.drain(), "[a1][b1]");
}

TEST(Queue, ServesPrioritiesFirst) {
  EXPECT_EQ(Scene({.max_samples = 1}).add({}, 3).add({}, 1).add({}, 2).add({}, 1).drain(),
            "[b1][d1][c1][a1]");
}

TEST(Queue, LetsLargeRequestsTakeTurnsWithSmallOnes) {
  EXPECT_EQ(Scene({.max_samples = 4}).sized({14, 1}).drain(), "[a4][a4][b1 a3][a3]");
  EXPECT_EQ(Scene({.max_samples = 1}).sized({3, 3}).drain(), "[a1][a1][b1][b1][a1][b1]");
  EXPECT_EQ(Scene({.max_samples = 1}).add({.end = 3}, 1).add({}, 2).drain(), "[a1][a1][a1][b1]");
}

TEST(Queue, DoesNotStarveALargeRequest) {
  Scene scene({.max_samples = 1});
  scene.sized({100});
  std::string batches;
  for (int i = 0; i < 7; ++i) batches += scene.sized({1}).take();
  EXPECT_EQ(batches, "a1a1b1c1a1a1d1");
}

TEST(Queue, DropsWhatIsLeftOfARemovedRequest) {
  Scene scene({.max_samples = 4});
  EXPECT_EQ(scene.sized({10, 1}).take(), "a4");
  scene.queue.remove(0);
  EXPECT_EQ(scene.drain(), "[b1]");
}

TEST(Queue, DelaysOnlyABatchWithRoom) {
  Scene scene({.max_samples = 2, .max_delay = 5ms});
  scene.sized({1});
  EXPECT_EQ(scene.queue.held_until(), Time(5ms));
  EXPECT_EQ(scene.take(Time(5ms) - Duration(1)), "");
  EXPECT_EQ(scene.take(Time(5ms)), "a1");
  EXPECT_EQ(scene.sized({1, 1}).take(), "b1 c1");
}

TEST(Grouping, PadsOnlyWhereThatIsCheaperThanAnotherExecution) {
  EXPECT_EQ(Scene({}).costing(10).of_lengths({5, 100, 7, 95, 40}).drain(), "[a1 c1][b1 d1][e1]");
  EXPECT_EQ(Scene({}).costing(1000).of_lengths({5, 100, 7, 95, 40}).drain(), "[a1 b1 c1 d1 e1]");
}

TEST(Grouping, StopsGrowingABatchOnceItsOverheadIsNegligible) {
  EXPECT_EQ(Scene({}).costing(10).of_lengths({100, 99, 100, 99}).take(), "a1 b1");
}

TEST(Grouping, DoesNotStarveALongRequest) {
  Scene scene({.max_samples = 2});
  scene.costing(10).of_lengths({5, 250, 5, 5, 5, 5, 5});
  EXPECT_EQ(scene.take(), "a1 c1");
  EXPECT_EQ(scene.of_lengths({5, 5}).take(), "b1");
}

TEST(Queue, HandsOutEverySampleOnceAndWithinTheLimits) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const auto upto = [&](std::int64_t most) {
      return std::uniform_int_distribution<std::int64_t>(1, most)(random);
    };
    const Policy policy{.max_samples = upto(8), .max_elements = upto(200)};
    Scene scene(policy);
    scene.costing(static_cast<double>(upto(50)));
    std::vector<Job> left(30);
    for (Job& job : left) {
      job = {.end = upto(6), .lengths = {upto(40)}, .batch_key = upto(2) == 1 ? "x" : "y"};
      scene.add(job, static_cast<Priority>(upto(3)));
    }
    while (!scene.queue.empty()) {
      const std::vector<Job> batch = scene.queue.take({});
      ASSERT_FALSE(batch.empty());
      std::int64_t samples = 0;
      std::int64_t longest = 0;
      for (const Job& slice : batch) {
        Job& job = left[slice.request];
        ASSERT_EQ(slice.begin, std::exchange(job.begin, slice.end));
        ASSERT_EQ(job.batch_key, left[batch.front().request].batch_key);
        samples += slice.end - slice.begin;
        longest = std::max(longest, job.lengths[0]);
      }
      ASSERT_LE(samples, policy.max_samples);
      ASSERT_TRUE(samples == 1 || samples * longest <= policy.max_elements);
    }
    for (const Job& job : left) ASSERT_EQ(job.samples(), 0);
  }
}

}  // namespace
}  // namespace weir
