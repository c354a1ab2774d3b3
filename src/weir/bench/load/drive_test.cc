#include "weir/bench/load/drive.h"

#include <algorithm>
#include <deque>

#include "weir/base/testing.h"
#include "weir/bench/load/record.h"

namespace weir::loadgen {
namespace {

using namespace std::chrono_literals;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

// A server that answers in order, each request in `cost`, on a clock of its own.
class SimulatedServer final : public Transport {
 public:
  std::function<Duration(int request)> cost = [](int) { return 1ms; };
  Duration send_cost{};
  bool refuses = false;

  void send(const Message& /*message*/, Tag tag) override {
    now_ += send_cost;
    free_ = std::max(free_, now_) + cost(requests_++);
    answers_.push_back({tag, free_, refuses ? Result<Body>(invalid("no")) : Body()});
  }

  std::optional<Answer> wait(Time until) override {
    now_ = std::max(now_, answers_.empty() ? until : std::min(until, answers_.front().arrived));
    if (answers_.empty() || answers_.front().arrived > now_) return std::nullopt;
    Answer answer = answers_.front();
    answers_.pop_front();
    return answer;
  }

  [[nodiscard]] Time now() const override { return now_; }

  Trial load(const Plan& plan, const Watchers& watchers = {}) {
    return testing::must(drive(*this, std::vector<Message>(3), plan, watchers));
  }

 private:
  Time now_;
  Time free_;
  int requests_ = 0;
  std::deque<Answer> answers_;
};

TEST(Drive, MeasuresASteadyServerForTheDurationAsked) {
  const Trial trial = SimulatedServer().load({.concurrency = 4, .duration = 3s});
  EXPECT_EQ(trial.figures().throughput, 1000);
  EXPECT_EQ(trial.figures().p99, 4ms);
  EXPECT_NEAR(to_seconds(trial.elapsed), 3, 0.01);
  EXPECT_THAT(warnings_of(trial), IsEmpty());
}

TEST(Drive, AStallShowsInTheP99HoweverFewMayBeInFlight) {
  SimulatedServer server;
  server.cost = [](int request) { return request == 500 ? 1000ms : 1ms; };
  const Trial trial = server.load(
      {.scenario = Scenario::server, .rate = 200, .max_in_flight = 1, .max_duration = 10s});
  EXPECT_GT(trial.figures().p99, 850ms);
  EXPECT_LT(trial.figures().p50, 3ms);
  EXPECT_EQ(trial.lateness, 0s);
}

TEST(Drive, GoesOnUntilItIsStable) {
  SimulatedServer server;
  server.cost = [](int request) { return request < 1000 ? 2ms : 1ms; };
  const Trial trial = server.load({.duration = 3s});
  EXPECT_TRUE(trial.stable);
  EXPECT_NEAR(to_seconds(trial.elapsed), 5, 0.01);
}

TEST(Drive, GoesOnForEnoughQueriesAndSaysIfItGetsTooFew) {
  SimulatedServer server;
  server.cost = [](int) { return 10ms; };
  EXPECT_NEAR(to_seconds(server.load({.duration = 3s}).elapsed), 5, 0.02);
  EXPECT_THAT(warnings_of(server.load({.duration = 3s, .max_duration = 4s})),
              ElementsAre("too few queries: a p99 needs 459, and there were 401"));
}

TEST(Drive, EndsAnOverload) {
  Plan plan{.scenario = Scenario::server, .rate = 1e6, .duration = 1s, .max_duration = 1s};
  const Trial endless = SimulatedServer().load(plan);
  EXPECT_FALSE(meets_bound(endless));
  EXPECT_LT(endless.elapsed, 3s);

  plan.rate = 2000;
  plan.bound = 10ms;
  const Trial hopeless = SimulatedServer().load(plan);
  EXPECT_FALSE(meets_bound(hopeless));
  EXPECT_LT(hopeless.elapsed, 200ms);
}

TEST(Drive, SaysWhenItSendsLate) {
  SimulatedServer server;
  server.cost = [](int) { return 1us; };
  server.send_cost = 1ms;
  EXPECT_THAT(warnings_of(server.load({.scenario = Scenario::server, .rate = 900, .queries = 900})),
              Contains(HasSubstr("the generator may be the bottleneck: it sent requests")));
}

TEST(Drive, CountsWrongAnswersErrorsAndSilence) {
  SimulatedServer server;
  const auto check = [](std::size_t sample, const Body&) {
    return sample == 2 ? std::optional<std::string>("off") : std::nullopt;
  };
  EXPECT_THAT(faults_of(server.load({.queries = 9}, {check})),
              ElementsAre("3 of 9 requests got a wrong answer; the first was request 2: off"));
  server.refuses = true;
  EXPECT_EQ(server.load({}).errors.count, kMaxFaults);
  server.cost = [](int) { return 1h; };
  EXPECT_THAT(faults_of(server.load({.concurrency = 2})),
              ElementsAre("2 of 2 requests failed; the first was left with no reply for 60 s"));
}

}  // namespace
}  // namespace weir::loadgen
