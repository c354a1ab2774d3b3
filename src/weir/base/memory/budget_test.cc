#include "weir/base/memory/budget.h"

#include <cstring>

#include "weir/base/memory/runtime_memory.h"
#include "weir/base/testing.h"

namespace weir::memory {
namespace {

using testing::error_of;
using ::testing::HasSubstr;

constexpr std::size_t kMb = 1 << 20;

class Budget : public ::testing::Test {
 protected:
  Budget() { set_limit(64 * kMb); }
  ~Budget() override {
    free_blocks_unused_since(Time::max());
    EXPECT_EQ(used(), 0);
    set_limit(kUnlimited);
    set_request_limit(kUnlimited);
  }
};

TEST_F(Budget, TellsWhatCanNeverFitFromWhatCannotNow) {
  Charge first(Use::replies);
  Charge second(Use::replies);
  ASSERT_TRUE(first.grow(40 * kMb));
  const Status later = second.grow(30 * kMb);
  EXPECT_EQ(later.error().code, Code::unavailable);
  EXPECT_THAT(error_of(later), HasSubstr("needs 30.0 MB, and 22.0 MB is available of the 64.0 MB"));
  EXPECT_EQ(second.grow(65 * kMb).error().code, Code::too_large);
  EXPECT_EQ(second.grow(SIZE_MAX).error().code, Code::too_large);
  EXPECT_EQ(used(), 40 * kMb);
  first.set(0);
  EXPECT_TRUE(second.grow(30 * kMb));
}

TEST_F(Budget, ARunIsJudgedWholeAndBesideWhatStays) {
  Charge weights(Use::weights);
  weights.set(20 * kMb);
  const RunScope run(0);
  void* const first = allocate(25 * kMb);
  const auto refusal = [] {
    const Time before = Clock::now();
    EXPECT_EQ(allocate(25 * kMb), nullptr);
    return refusal_since(before).value_or(Error());
  };
  EXPECT_EQ(refusal().code, Code::too_large);
  EXPECT_THAT(refusal().message, HasSubstr("needs 50.0 MB, and 43.0 MB is available"));
  set_weights_evictable(true);
  EXPECT_EQ(refusal().code, Code::unavailable);
  set_weights_evictable(false);
  release(first);
}

TEST_F(Budget, AFullQueueLeavesRoomToRunItAndForSmallRequests) {
  Charge queue(Use::requests);
  while (queue.grow(kMb)) {
  }
  Charge run(Use::executions);
  EXPECT_TRUE(run.grow(7 * kMb));
  EXPECT_FALSE(run.grow(kMb));
  Charge small(Use::requests);
  EXPECT_TRUE(small.grow(100 << 10));
  run.set(std::int64_t{1} << 30);
  EXPECT_TRUE(Charge(Use::requests).grow(1000)) << "a health check";
}

TEST_F(Budget, RequestsHaveALimitOfTheirOwn) {
  set_request_limit(8 * kMb);
  Charge queue(Use::requests);
  EXPECT_TRUE(queue.grow(6 * kMb));
  EXPECT_THAT(error_of(Charge(Use::requests).grow(3 * kMb)), HasSubstr("requests in flight"));
  EXPECT_TRUE(Charge(Use::replies).grow(20 * kMb));
}

TEST_F(Budget, ARuntimesBlockIsUsedAgainAndGivenUpForALargerOne) {
  void* const first = allocate(10 * kMb);
  std::memset(first, 1, 10 * kMb);
  release(first);
  void* const second = allocate(9 * kMb);
  EXPECT_EQ(second, first);
  release(second);
  release(allocate(kMb));
  void* const large = allocate(60 * kMb);
  EXPECT_NE(large, nullptr);
  const Time before = Clock::now();
  EXPECT_EQ(allocate(10 * kMb), nullptr);
  EXPECT_THAT(refusal_since(before).value_or(Error()).message, HasSubstr("running it needs 10.0"));
  release(large);
}

TEST_F(Budget, RuntimesGetAlignedMemoryOfAnySize) {
  for (const std::size_t size : {0, 1, 100, 130'000, 131'072, 3'000'001}) {
    void* const data = allocate(size);
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(data) % 64, 0) << size;
    std::memset(data, 1, size);
    release(data);
  }
  EXPECT_EQ(allocate(SIZE_MAX), nullptr);
}

}  // namespace
}  // namespace weir::memory
