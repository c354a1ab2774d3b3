#include "weir/probe/prober.h"

#include <atomic>

#include "weir/backend/testing.h"

namespace weir::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::HasSubstr;
using ::testing::Optional;

// The fake engine has no twin, so its model is probed as one operator.
class Probing : public ::testing::Test {
 protected:
  Probing() {
    auto held_sums = [this](std::span<const Tensor> inputs, const std::stop_token& stop) {
      gate.wait(false);
      return over_rows([this](Row row, Row) { return sum(row) + drift; })(inputs, stop);
    };
    prober = std::make_unique<Prober>(ProbedModel{"sum"},
                                      std::make_shared<FakeEngine>(rows_signature(), held_sums),
                                      contract_, std::nullopt, ProberOptions{root_.path(), 1, 1ms});
  }

  void configure(const std::string& keys) const {
    prober->configure(must(parse_probe_settings(R"({"min_free_mb": 0,)" + keys + "}")));
  }

  void serve(const Doubles& row, bool asked = false) const {
    const auto request =
        std::make_shared<Samples>(std::vector{Value{floats({1, std::ssize(row)}, row)}});
    const Slice whole = all_of(*request);
    FakeWorker plain(row_sums());
    const Execution execution = must(execute(contract_, plain, {&whole, 1}, {}));
    prober->consider(execution, asked, [&](ProbedBatch& probed) {
      probed.batch = {{request}, {whole}, execution};
      probed.ids = {"only"};
    });
  }

  [[nodiscard]] ProbeReport settled() const {
    while (true) {
      ProbeReport report = prober->report();
      if (report.captured + report.dropped == report.chosen) return report;
      std::this_thread::yield();
    }
  }

  void release() {
    gate = true;
    gate.notify_all();
  }

 private:
  const ScratchFolder root_;
  const Contract contract_ = unbatched(rows_signature());

 protected:
  std::atomic<bool> gate = true;
  std::atomic<double> drift = 0;
  std::unique_ptr<Prober> prober;
};

TEST_F(Probing, CountsFromTheLastChangeOfSettings) {
  for (int i = 0; i < 5; ++i) serve({1});
  configure(R"("dump_enable": true, "exec_range": "1,1")");
  for (int i = 0; i < 3; ++i) serve({1});
  const ProbeReport report = settled();
  ASSERT_EQ(std::tuple(report.executions, report.captured), std::tuple(3, 1));
  EXPECT_EQ(report.latest.front().folder.filename(), "1");
}

TEST_F(Probing, WatchesForRepliesThatAreNotFiniteAndHeedsARequest) {
  configure(R"("watch": true)");
  serve({1, 2});
  serve({3e38, 3e38});
  serve({1, 2}, true);
  const ProbeReport report = settled();
  ASSERT_EQ(report.latest.size(), 2);
  EXPECT_EQ(std::tuple(report.latest[0].cause, report.latest[1].cause),
            std::tuple("watched", "asked"));
  EXPECT_THAT(report.latest[0].first_inf, Optional(::testing::Field(&Sighting::inherited, false)));
  EXPECT_FALSE(report.latest[0].first_nan || report.latest[1].first_inf);
}

TEST_F(Probing, DropsWhatItHasNoRoomForWithoutWaiting) {
  configure(R"("dump_enable": true, "exec_range": "all", "task": "statistics")");
  gate = false;
  for (std::size_t i = 0; i < Prober::kMaxQueued + 10; ++i) serve({1});
  EXPECT_EQ(prober->report().dropped, 10);
  release();
  EXPECT_EQ(settled().captured, Prober::kMaxQueued);
}

TEST_F(Probing, ReportsATwinThatDisagreesAndOneThatOnlyRoundsDifferently) {
  configure(R"("dump_enable": true, "exec_range": "all")");
  for (const double error : {0.0, 2e-7, 0.5}) {
    drift = error;
    serve({1});
    const TwinVerdict verdict = settled().latest.back().twins.at(0);
    EXPECT_EQ(std::tuple(verdict.difference.has_value(), verdict.agrees),
              std::tuple(error > 0, error < 0.1));
  }
  EXPECT_EQ(settled().disagreed, 1);
}

TEST_F(Probing, StopsAtItsQuotaUntilTheSettingsChange) {
  configure(R"("dump_enable": true, "exec_range": "all", "quota_mb": 1)");
  serve(Doubles(300'000, 1));
  serve({1});
  const ProbeReport report = settled();
  EXPECT_EQ(std::tuple(report.captured, report.dropped), std::tuple(0, 2));
  EXPECT_THAT(report.stopped, Optional(HasSubstr("quota of 1 MB")));
  configure(R"("dump_enable": true, "quota_mb": 1)");
  serve({1});
  EXPECT_EQ(settled().captured, 1);
}

TEST_F(Probing, FreesAnIdleTwinAndLoadsItAgain) {
  configure(R"("watch": false)");
  for (int round = 1; round <= 2; ++round) {
    serve({1}, true);
    EXPECT_EQ(settled().captured, round);
    while (prober->report().twin_loaded) std::this_thread::yield();
  }
}

}  // namespace
}  // namespace weir::testing
