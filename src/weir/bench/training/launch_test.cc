#include <format>

#include "weir/base/testing.h"
#include "weir/bench/training/job.h"
#include "weir/bench/training/log_figures.h"
#include "weir/bench/training/logs.h"

namespace weir::training {
namespace {

using ::testing::ElementsAre;
using testing::error_of;
using ::testing::HasSubstr;
using testing::must;

Result<TrainingJob> job_with(std::string_view settings, const std::string& hardware) {
  const testing::ScratchFolder scratch;
  scratch.write("a/Net/PyTorch/Scripts/Run.sh", "true\n");
  scratch.write("YAML/net.yml", std::format("pytorch_config:\n  launch: per-rank\n  {}", settings));
  return prepare({.root = scratch.path(), .hardware = hardware});
}

results::Run run_of(const std::vector<std::string>& lines) {
  LogFigures figures;
  for (const std::string& line : lines) figures.read(line);
  results::Run run;
  figures.add_to(run);
  return run;
}

TEST(Section, KeepsValuesAsTypedAndMerges) {
  const Section section = must(parse_section(
      "base: &base {lr: 0.10, id: 1}\nX_Config: {<<: *base, id: 010, list: [1, b], none: }",
      "x_config"));
  EXPECT_EQ(section.find("LR")->value, "0.10");
  EXPECT_EQ(section.find("id")->value, "010");
  EXPECT_EQ(section.find("list")->value, "1 b");
  EXPECT_EQ(section.find("none"), nullptr);
}

TEST(Section, RefusesWithTheLine) {
  for (const char* entry : {"a-b: 1", "1a: 1", "BASH_ENV: x", "RANK: 1", "a: {b: c}", "a: [[1]]",
                            "ok: 2", "a: b: c", R"(a: "\0")"}) {
    EXPECT_THAT(error_of(parse_section(std::format("x:\n  ok: 1\n  {}\n", entry), "x")),
                HasSubstr("(line 3)"))
        << entry;
  }
  EXPECT_THAT(error_of(parse_section("x: &x {<<: *x}", "x")), HasSubstr("16 merges"));
  EXPECT_THAT(error_of(parse_section("x:\n\ta: 1\n\tb: 2", "x")), HasSubstr("with tabs"));
  EXPECT_THAT(error_of(parse_section("y: {}", "x")), HasSubstr("no section 'x'; it has 'y'"));
}

TEST(TrainingJob, ReadsHostsAndDevices) {
  const TrainingJob job = must(job_with("mpirun_ip: a:1, b:2\n  device_group_2p: 4,5", "CT"));
  EXPECT_EQ(job.ranks, 3);
  EXPECT_EQ(job.hosts.at(1).name, "b");
  EXPECT_THAT(job.devices, ElementsAre("4", "5"));
}

TEST(TrainingJob, RefusesBadHostsAndDevices) {
  for (const char* hosts : {"a", "a:0", "a:x", "-a:1", "a;b:1", "a:1,a:1", "a:4097", ",", ":1"}) {
    EXPECT_THAT(error_of(job_with(std::format("mpirun_ip: '{}'", hosts), "cluster")),
                HasSubstr("mpirun_ip must be"))
        << hosts;
  }
  for (const char* devices : {"0", "0 0", "0 x", "0 1 2"}) {
    EXPECT_THAT(error_of(job_with(std::format("device_group_2p: {}", devices), "2p")),
                HasSubstr("2 different device numbers"));
  }
}

TEST(LogFigures, TakesTheMedianOfRatesAndTheLastOfTheRest) {
  const auto run = run_of({":::WEIR fps: 1", ":::WEIR fps: 30", "x :::WEIR fps: 20\r", "fps: 9",
                           ":::WEIR loss: 2", ":::WEIR loss: 0.5", ":::WEIR wait: 3 ms lower",
                           ":::ABK 1.0.0 net 2020-01-01 00:00:00.0 (a.py:1) eval_accuracy: \"0.7\"",
                           ":::WEIR torch_version: 2.1", ":::WEIR word: text", ":::WEIR"});
  ASSERT_EQ(run.figures.size(), 4);
  EXPECT_EQ(run.figures[0].value, 20);
  EXPECT_EQ(run.figures[1].value, 0.5);
  EXPECT_EQ(run.figures[2].unit, "ms");
  EXPECT_EQ(run.figures[2].better, results::Better::lower);
  EXPECT_EQ(run.figures[3].value, 0.7);
  EXPECT_THAT(run.versions, ElementsAre(results::Fact{"torch_version", "2.1"}));
}

TEST(LogFigures, ThinsALongRunEvenly) {
  std::vector<std::string> lines(10'000);
  for (std::size_t i = 0; i < lines.size(); ++i) lines[i] = std::format(":::WEIR fps: {}", i);
  const results::Figure figure = run_of(lines).figures.at(0);
  EXPECT_LE(figure.repeats.size(), 1024);
  EXPECT_NEAR(figure.value, 5000, 16);
}

TEST(LogFigures, FailsARunThatDiverged) {
  EXPECT_EQ(run_of({":::WEIR loss: inf", ":::WEIR loss: 1"}).outcome, results::Outcome::passed);
  EXPECT_EQ(run_of({":::WEIR loss: 1", ":::WEIR loss: nan"}).outcome, results::Outcome::failed);
}

TEST(Logs, SplitsOpenMpisOutputAndPrefersTheLowestRank) {
  const testing::ScratchFolder scratch;
  scratch.write("mpirun.log",
                "[1,10]<stdout>: :::WEIR fps: 10\n[1,2]<stderr>:hello\nadvice\n"
                "[1,2]<stdout>: :::WEIR[1,10]<stdout>: a[1,2]<stdout>:  fps: 2");
  results::Run run;
  Logs(scratch.path()).finish(run);
  EXPECT_EQ(run.figures.at(0).value, 2);
  EXPECT_THAT(last_lines(scratch.path() / "rank2.log"), ElementsAre("hello", ":::WEIR fps: 2"));
}

}  // namespace
}  // namespace weir::training
