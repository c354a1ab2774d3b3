#include <gtest/gtest.h>

#include <cmath>
#include <vector>

#include "weir/bench/load/figures.h"
#include "weir/bench/load/pacer.h"
#include "weir/bench/load/search.h"

namespace weir::loadgen {
namespace {

using namespace std::chrono_literals;

constexpr Time kStart;

std::vector<Time> take_all(Pacer& pacer, Time now) {
  std::vector<Time> due;
  while (const auto turn = pacer.take(now)) due.push_back(turn->due);
  return due;
}

TEST(Pacer, AClientIsDueAgainWhenItIsAnswered) {
  Pacer pacer({.concurrency = 3}, kStart);
  EXPECT_EQ(take_all(pacer, kStart), std::vector(3, kStart));
  EXPECT_TRUE(pacer.complete(kStart + 5ms));
  EXPECT_EQ(take_all(pacer, kStart + 9ms), std::vector<Time>{kStart + 5ms});
}

TEST(Pacer, AQueryOfEightEndsWithItsLastReply) {
  Pacer pacer({.scenario = Scenario::multi_stream, .queries = 2}, kStart);
  for (const Time now : {kStart + 1s, kStart + 2s}) {
    EXPECT_EQ(take_all(pacer, now), std::vector<Time>(kStreams, now - 1s));
    for (int i = 1; i < kStreams; ++i) EXPECT_FALSE(pacer.complete(now));
    EXPECT_FALSE(pacer.next_due());
    EXPECT_TRUE(pacer.complete(now));
  }
  EXPECT_TRUE(pacer.finished());
}

TEST(Pacer, ArrivalsArePoissonAndFollowTheSeed) {
  Plan plan{.scenario = Scenario::server, .rate = 1000, .max_in_flight = 1'000'000};
  const auto arrivals = [&] {
    Pacer pacer(plan, kStart);
    return take_all(pacer, kStart + 20s);
  };
  const std::vector<Time> due = arrivals();
  double long_gaps = 0;
  for (std::size_t i = 1; i < due.size(); ++i) long_gaps += due[i] - due[i - 1] > 1ms ? 1 : 0;
  EXPECT_NEAR(static_cast<double>(due.size()), 20'000, 500);
  EXPECT_NEAR(long_gaps / 20'000, std::exp(-1), 0.015);
  EXPECT_EQ(arrivals(), due);
  plan.seed = 1;
  EXPECT_NE(arrivals(), due);
}

TEST(Pacer, ARequestThatWaitsForRoomKeepsItsDueTime) {
  Pacer pacer({.scenario = Scenario::offline, .max_in_flight = 2, .queries = 3}, kStart);
  EXPECT_EQ(take_all(pacer, kStart).size(), 2);
  pacer.complete(kStart + 1s);
  const Pacer::Turn turn = pacer.take(kStart + 2s).value_or(Pacer::Turn{Time::max()});
  EXPECT_EQ(turn.due, kStart);
  EXPECT_EQ(turn.possible, kStart + 1s);
}

TEST(Figures, PercentilesAreOfTheNearestRank) {
  Timings timings;
  for (int i = 1; i <= 200; ++i) timings.push_back({i * 10ms, ((i * 7 % 200) + 1) * 1ms});
  const Figures figures = summarize(timings, 0s, 2s);
  EXPECT_EQ(figures.throughput, 100);
  EXPECT_NEAR(to_milliseconds(figures.mean), 100.5, 1e-5);
  EXPECT_EQ(figures.p50, 100ms);
  EXPECT_EQ(figures.p90, 180ms);
  EXPECT_EQ(figures.p99, 198ms);
  EXPECT_EQ(figures.max, 200ms);
  EXPECT_EQ(summarize(timings, 10ms, 20ms).p99, 15ms);
  EXPECT_EQ(summarize(timings, 2s, 3s).queries, 0);
}

TEST(Figures, APercentileNeedsEnoughQueries) {
  EXPECT_EQ(queries_needed(0.99), 459);
  EXPECT_EQ(queries_needed(0.9), 44);
}

TEST(Figures, ThreeWindowsMustAgreeWithinATenth) {
  const auto stable = [](Scenario scenario, int last_count, Duration last_latency) {
    Timings timings(100, {1s, 100ms});
    timings.resize(200, {2s, 100ms});
    timings.resize(200 + static_cast<std::size_t>(last_count), {3s, last_latency});
    return is_stable(timings, scenario, 1s, 3s);
  };
  EXPECT_TRUE(stable(Scenario::concurrency, 109, 109ms));
  EXPECT_FALSE(stable(Scenario::concurrency, 111, 100ms));
  EXPECT_FALSE(stable(Scenario::concurrency, 100, 111ms));
  EXPECT_TRUE(stable(Scenario::server, 150, 100ms));
  EXPECT_FALSE(stable(Scenario::server, 0, 100ms));
  EXPECT_TRUE(stable(Scenario::offline, 100, 300ms));
}

double peak_below(double limit) {
  double peak = 0;
  RateSearch search(100);
  for (auto rate = search.next(); rate; rate = search.next()) {
    if (*rate <= limit) peak = *rate;
    search.record(*rate <= limit);
  }
  return peak;
}

TEST(RateSearch, EndsJustUnderTheLimit) {
  for (const double limit : {3.2, 17.0, 99.9, 100.0, 141.0, 777.0, 3100.0}) {
    EXPECT_LE(peak_below(limit), limit);
    EXPECT_GE(peak_below(limit) * (1 + RateSearch::kPrecision), limit);
  }
}

TEST(RateSearch, EndsWhenEveryRateFailsOrPasses) {
  EXPECT_EQ(peak_below(0), 0);
  EXPECT_EQ(peak_below(1e9), 3200);
}

}  // namespace
}  // namespace weir::loadgen
