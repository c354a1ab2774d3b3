#include "weir/base/background_lane.h"

#include <gtest/gtest.h>

#include <future>

namespace weir {
namespace {

using namespace std::chrono_literals;

TEST(DutyCycle, HoldsEagerWorkToItsShare) {
  DutyCycle cycle(0.01, 50ms);
  const Time begin = Time() + 1h;
  Duration worked{};
  for (Time now = begin; now < begin + 1000s; now = std::max(now + 20ms, cycle.next_start())) {
    cycle.charge(now, now + 20ms);
    worked += 20ms;
  }
  EXPECT_NEAR(to_seconds(worked), 10.05, 0.03);
}

TEST(DutyCycle, SavesUpNoMoreThanTheBurst) {
  DutyCycle cycle(0.01, 50ms);
  const Time start = Time() + 100h;
  cycle.charge(start, start + 150ms);
  EXPECT_EQ(cycle.next_start(), start + 10s);
}

TEST(BackgroundLane, DeclinesWorkWhileItIsBusy) {
  BackgroundLane lane(1);
  std::promise<void> release;
  int ran = 0;
  EXPECT_TRUE(lane.offer([&] {
    release.get_future().wait();
    ++ran;
  }));
  EXPECT_FALSE(lane.offer([&] { ran += 10; }));
  release.set_value();
  lane.drain();
  EXPECT_EQ(ran, 1);
}

}  // namespace
}  // namespace weir
