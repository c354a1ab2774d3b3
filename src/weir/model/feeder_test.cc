#include <array>
#include <future>

#include "weir/backend/testing.h"
#include "weir/model/model.h"

namespace weir::testing {
namespace {

// One key's row is in every sample, so a request that saw two versions of it has unequal sums.
TEST(Feeder, FillsASplitRequestOnceWhileWorkersAndPushesRace) {
  ModelSettings settings{.max_batch = 3, .workers = 4, .feeds = {{"x", {"rows", "keys"}}}};
  const auto table = must(settings.tables->create("rows", {.dim = 2}));
  const auto load = [](const Parallelism&) {
    const Signature signature{{spec("x", {"batch", "2"})}, {spec("y", {"batch"})}};
    return std::make_unique<FakeEngine>(signature, row_sums());
  };
  BackgroundLane lane{1};
  const ServableHandle model = must(Model::load({"fed"}, load, settings, lane));

  constexpr std::size_t kRequests = 100;
  constexpr std::int64_t kSamples = 10;
  const Tensor keys = from_doubles(DType::int64, {kSamples}, Doubles(kSamples, 7));
  std::vector<std::future<Result<Reply>>> replies;
  for (std::size_t i = 0; i < kRequests; ++i) {
    ASSERT_TRUE(table->push(std::array<tables::Key, 1>{7}, std::array{1.0F, 1.0F}));
    std::promise<Result<Reply>> promise;
    replies.push_back(promise.get_future());
    must(model->submit({.inputs = {{"keys", {keys}}}},
                       [promise = std::move(promise)](Result<Reply> reply) mutable {
                         promise.set_value(std::move(reply));
                       }));
  }
  for (std::size_t i = 0; i < kRequests; ++i) {
    const Doubles sums = to_doubles(must(replies[i].get()).outputs.at(0).value.tensor);
    EXPECT_EQ(sums, Doubles(kSamples, sums.front()));
    EXPECT_GE(sums.front(), 2 * static_cast<double>(i + 1));
  }
  lane.drain();
  const BatchingReport report = model->report().batching.value_or({});
  EXPECT_EQ(report.lookups.at(0).keys, kRequests * kSamples);
  EXPECT_EQ(report.findings.mismatched, 0U);
  model->unload(Clock::now());
}

}  // namespace
}  // namespace weir::testing
