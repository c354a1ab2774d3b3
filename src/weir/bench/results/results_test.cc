
#include "weir/base/testing.h"
#include "weir/bench/results/plot.h"
#include "weir/bench/results/report.h"
#include "weir/bench/results/run_file.h"

namespace weir::results {
namespace {

using ::testing::ElementsAre;
using testing::error_of;
using ::testing::HasSubstr;
using testing::must;
using ::testing::Not;

Run sample() { return must(load(FORMATS_FOLDER "/result-v1.json")); }

Run measuring(Better better, std::vector<double> repeats) {
  return {.figures = {median_figure("speed", "", better, std::move(repeats))}};
}

Run scaled_to(double devices, double rate) {
  return {.series = {{"net", {"devices"}, {"rate"}, {{devices, rate}}}}};
}

Verdict verdict_on(Better better, std::vector<double> before, std::vector<double> after) {
  return compare(measuring(better, std::move(before)), measuring(better, std::move(after)), 0.05)
      .changes.at(0)
      .verdict;
}

TEST(RunFile, ReadsVersionOne) {
  const auto run = sample();
  EXPECT_EQ(run.kind, Kind::serving);
  EXPECT_THAT(run.settings, ElementsAre(Fact{"scenario", "server"}));
  EXPECT_THAT(run.figures.at(0).repeats, ElementsAre(990, 1000, 1020));
  EXPECT_EQ(run.figures.at(1).better, Better::lower);
  EXPECT_EQ(run.series.at(0).points.at(1).label, "peak");
}

TEST(RunFile, SavesListsAndLoadsUnderAnyName) {
  const testing::ScratchFolder scratch;
  auto run = sample();
  run.name = "../A b/";
  const auto first = must(make_folder(scratch.path(), run));
  const auto second = must(make_folder(scratch.path(), run));
  EXPECT_EQ(first, scratch.path() / "20260131-120000-a-b");
  EXPECT_NE(first, second);
  must(save(run, second));
  EXPECT_THAT(list(scratch.path()), ElementsAre(second));
  EXPECT_EQ(to_json(must(load(second))), to_json(run));
}

TEST(RunFile, LeavesOutWhatIsNotFinite) {
  auto run = sample();
  run.figures[0].repeats[0] = run.figures[1].value = run.series[0].points[0].y = std::nan("");
  run = must(from_json(to_json(run)));
  ASSERT_EQ(run.figures.size(), 1);
  EXPECT_THAT(run.figures[0].repeats, ElementsAre(1000, 1020));
  EXPECT_EQ(run.series[0].points.size(), 1);
}

TEST(RunFile, NamesWhatIsWrong) {
  EXPECT_THAT(error_of(from_json("[]")), HasSubstr("not a result"));
  EXPECT_THAT(error_of(from_json(R"({"format": "weir-result", "version": 2})")),
              HasSubstr("version '2'"));
  EXPECT_THAT(error_of(from_json(R"({"format": "weir-result", "version": 1})")),
              HasSubstr("'name' not found"));
  EXPECT_THAT(error_of(from_json(R"({"format": "weir-result", "version": 1, "name": 7})")),
              HasSubstr("'name': type must be string"));
}

TEST(Noise, IgnoresASlowFirstWindow) {
  const Figure figure = median_figure("", "", Better::higher, {1, 99, 100, 101, 102});
  EXPECT_EQ(figure.value, 100);
  EXPECT_NEAR(noise_of(figure).value_or(0), 1.48, 0.01);
}

TEST(Comparison, AChangeMustExceedBothNoiseAndTolerance) {
  EXPECT_EQ(verdict_on(Better::higher, {100}, {96}), Verdict::same);
  EXPECT_EQ(verdict_on(Better::higher, {99, 100, 101}, {89, 90, 91}), Verdict::worse);
  EXPECT_EQ(verdict_on(Better::lower, {99, 100, 101}, {89, 90, 91}), Verdict::better);
  EXPECT_EQ(verdict_on(Better::higher, {90, 100, 110}, {89, 90, 91}), Verdict::same);
  EXPECT_EQ(verdict_on(Better::higher, {65, 100, 135}, {1, 1, 1}), Verdict::worse);
  EXPECT_EQ(verdict_on(Better::lower, {0}, {1}), Verdict::worse);
  EXPECT_EQ(verdict_on(Better::neither, {100}, {1}), Verdict::unjudged);
}

TEST(Comparison, AFailedRunOrALostFigureIsARegression) {
  auto after = sample();
  EXPECT_FALSE(compare(sample(), after, 0).regressed);
  after.outcome = Outcome::timed_out;
  EXPECT_TRUE(compare(sample(), after, 0).regressed);
  after = sample();
  after.figures[1].unit = "s";
  EXPECT_TRUE(compare(sample(), after, 0).regressed);
}

TEST(Plots, JoinRunsOfOnePointInOrder) {
  const auto plots = plots_of(std::vector{scaled_to(4, 30), scaled_to(1, 10), sample(), sample()});
  ASSERT_EQ(plots.size(), 2);
  ASSERT_EQ(plots[0].lines.size(), 1);
  EXPECT_EQ(plots[0].lines[0].points.at(1).y, 30);
  EXPECT_EQ(plots[1].lines.size(), 2);
}

TEST(Plots, PlaceAnyFiniteValue) {
  for (const double value : {0.0, -3.0, 1e-320, 1e300}) {
    const auto html = as_html(plots_of(std::vector{scaled_to(value, value)}).at(0));
    EXPECT_THAT(html, Not(::testing::ContainsRegex("nan|inf"))) << value;
  }
}

TEST(Page, KeepsTextAsText) {
  const std::string text = "\"><script>";
  const results::Run run{.name = text,
                         .started = text,
                         .notes = {text},
                         .settings = {{text, text}},
                         .figures = {{text, text}},
                         .series = {{text, {text, text}, {text, text}, {{1, 1, text}}}}};
  EXPECT_THAT(as_page({&run, 1}), Not(HasSubstr("<script")));
}

}  // namespace
}  // namespace weir::results
