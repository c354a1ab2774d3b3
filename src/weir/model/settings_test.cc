#include "weir/model/settings.h"

#include "weir/batching/execute/testing.h"

namespace weir::testing {
namespace {

std::pair<int, int> workers_and_threads(const ModelSettings& settings, int cores) {
  const Parallelism parallelism = settings.parallelism(cores);
  return {parallelism.workers, parallelism.threads};
}

TEST(ModelSettings, DivideTheCoresAmongWorkers) {
  EXPECT_EQ(workers_and_threads({}, 1), std::pair(1, 1));
  EXPECT_EQ(workers_and_threads({}, 6), std::pair(1, 6));
  EXPECT_EQ(workers_and_threads({}, 16), std::pair(4, 4));
  EXPECT_EQ(workers_and_threads({.workers = 8}, 16), std::pair(8, 2));
  EXPECT_EQ(workers_and_threads({.threads = 1}, 16), std::pair(16, 1));
  EXPECT_EQ(workers_and_threads({.workers = 3, .threads = 5}, 2), std::pair(3, 5));
}

TEST(ModelSettings, ModelsShareOnePoolUnlessGivenThreads) {
  EXPECT_TRUE(ModelSettings().parallelism(16).shared_pool);
  EXPECT_FALSE(ModelSettings{.threads = 4}.parallelism(16).shared_pool);
}

TEST(ModelSettings, GiveEachGpuItsWorkers) {
  const auto gpus = parse_devices("cuda:0,1,2");
  EXPECT_EQ(workers_and_threads({.devices = gpus}, 16), std::pair(6, 1));
  EXPECT_EQ(workers_and_threads({.workers = 3, .devices = gpus}, 16), std::pair(9, 1));
  EXPECT_EQ(ModelSettings{.provider = Provider::tensorrt}.parallelism(16).devices,
            parse_devices("gpu"));
}

TEST(ModelSettings, AFixedBatchSizeIsTheLimit) {
  Contract contract = rows_contract();
  contract.fixed_samples = 8;
  const Policy policy = ModelSettings{.max_batch = 4, .overrun = true}.policy(contract);
  EXPECT_EQ(policy.max_samples, 8);
  EXPECT_FALSE(policy.overrun);
}

}  // namespace
}  // namespace weir::testing
