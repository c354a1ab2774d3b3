#include "weir/repository/demand.h"

#include <thread>

#include "weir/base/testing.h"

namespace weir {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

TEST(Demand, WantsAModelOnceHoweverManyWait) {
  Demand demand(2);
  std::vector<Result<Pin>> answers;
  for (int i = 0; i < 3; ++i) {
    demand.wait_for("a", [&](Result<Pin> pin) { answers.push_back(std::move(pin)); });
  }
  ASSERT_EQ(answers.size(), 1);
  EXPECT_EQ(answers[0].error().code, Code::unavailable);
  EXPECT_EQ(demand.next_wanted({}, {}), "a");
  EXPECT_EQ(demand.next_wanted({}, {}), std::nullopt);
  demand.set_loaded({{"a", {}}});
  demand.settle("a", {});
  EXPECT_TRUE(answers.at(1) && answers.at(2));
  EXPECT_THAT(demand.choose_eviction({}, Clock::now(), {}), IsEmpty());
  answers.clear();
  EXPECT_THAT(demand.choose_eviction({}, Clock::now(), {}), ElementsAre("a"));
  EXPECT_EQ(demand.pin("a"), nullptr);
}

TEST(Demand, AStepIsAsBusyAndAsRecentAsItsEnsemble) {
  Demand demand(1);
  demand.set_loaded({{"a", {}}, {"both", {"a"}}, {"c", {}}, {"d", {}}});
  Pin pin = demand.pin("both");
  EXPECT_THAT(demand.choose_eviction({"c", "d"}, Clock::now(), {}), IsEmpty());
  pin.reset();
  EXPECT_THAT(demand.choose_eviction({"d"}, Clock::now(), {}), ElementsAre("c"));
  EXPECT_THAT(demand.choose_eviction({"d"}, Clock::now(), {}), ElementsAre("a", "both"));
}

TEST(Demand, HoldsBackTheRequestsOfABusyModelThatMustGo) {
  Demand demand(1);
  demand.set_loaded({{"a", {}}});
  Pin pin = demand.pin("a");
  const std::jthread evictor([&] {
    EXPECT_THAT(demand.choose_eviction({}, Clock::now() + std::chrono::hours(1), {}),
                ElementsAre("a"));
  });
  while (demand.pin("a")) std::this_thread::yield();
  pin.reset();
}

}  // namespace
}  // namespace weir
