// What trials alone can find. tests/test_check.py covers real graphs.

#include "weir/batching/check/check.h"

#include <algorithm>
#include <thread>

#include "weir/backend/testing.h"

namespace weir::testing {
namespace {

using ::testing::HasSubstr;

Result<CheckResult> check(const Function& model, Hints hints = {},
                          const Signature& signature = rows_signature()) {
  FakeWorker worker(model);
  hints.batches = true;
  return check_batching(FakeEngine(signature, model, true), worker, hints);
}

Mode mode_of(std::function<double(Row, Row)> reduce) {
  return must(check(over_rows(std::move(reduce)))).verdict.mode;
}

TEST(Check, PadsWhereZerosChangeNothing) {
  EXPECT_EQ(must(check(row_sums())).verdict.mode, Mode::padded);
}

TEST(Check, TriesBothSignsAgainstThePadding) {
  EXPECT_EQ(mode_of([](Row row, Row) { return std::ranges::max(row); }), Mode::same_shape);
  EXPECT_EQ(mode_of([](Row row, Row) { return std::ranges::min(row); }), Mode::same_shape);
  EXPECT_EQ(mode_of([](Row row, Row) { return sum(row) / static_cast<double>(row.size()); }),
            Mode::same_shape);
}

TEST(Check, CatchesMixingThatNeedsAnExtremeNeighbour) {
  EXPECT_EQ(
      mode_of([](Row row, Row batch) { return std::ranges::max(batch) > 1e20 ? 0 : sum(row); }),
      Mode::solo);
  EXPECT_EQ(
      mode_of([](Row row, Row batch) { return std::ranges::min(batch) < -1e20 ? 0 : sum(row); }),
      Mode::solo);
  EXPECT_EQ(mode_of([](Row row, Row batch) { return sum(row) + (0 * sum(batch)); }), Mode::solo);
}

TEST(Check, CatchesDependenceOnTheBatchSize) {
  EXPECT_EQ(
      mode_of([](Row row, Row batch) { return sum(row) * static_cast<double>(batch.size()); }),
      Mode::solo);
}

// Row sums, for a model that fails on any value that `accepts` does not.
Function fussy(bool (*accepts)(double)) {
  return [=](std::span<const Tensor> inputs, const std::stop_token& stop) -> Result<Tensors> {
    if (!std::ranges::all_of(to_doubles(inputs[0]), accepts)) return invalid("out of range");
    return row_sums()(inputs, stop);
  };
}

TEST(Check, DiscardsTrialsThatFailAlone) {
  EXPECT_EQ(must(check(fussy([](double x) { return x >= 0 && x < 1e3; }))).verdict.mode,
            Mode::padded);
}

TEST(Check, AsksForASampleWhenItCannotGuessOne) {
  const Function model = fussy([](double x) { return x == 0 || x == 500 || x == 600; });
  const Verdict unsure = must(check(model)).verdict;
  EXPECT_EQ(unsure.mode, Mode::solo);
  EXPECT_THAT(unsure.reason, AllOf(HasSubstr("out of range"), HasSubstr("sample: FILE.npy")));

  Hints hints;
  hints.inputs["x"].sample = floats({1, 4}, {500, 600, 600, 500});
  EXPECT_EQ(must(check(model, hints)).verdict.mode, Mode::padded);
}

TEST(Check, GivesUpOnAModelThatOutlastsItsTime) {
  const auto endless = [](std::span<const Tensor>, const std::stop_token& stop) -> Result<Tensors> {
    while (!stop.stop_requested()) std::this_thread::yield();
    return fail(Code::cancelled, "stopped");
  };
  const Verdict verdict =
      must(check(endless, {.check_timeout = std::chrono::milliseconds(1)})).verdict;
  EXPECT_EQ(verdict.mode, Mode::solo);
  EXPECT_THAT(verdict.reason, HasSubstr("check_timeout_s"));
}

TEST(Check, FindsAFixedBatchSize) {
  EXPECT_EQ(must(check(row_sums(), {}, rows_signature("8"))).contract.fixed_samples, 8);
}

TEST(Check, TakesTheUsersWordWithoutRunningTheModel) {
  const auto unrunnable = [](auto, const auto&) -> Result<Tensors> {
    throw std::logic_error("it ran");
  };
  FakeWorker worker(unrunnable);
  const CheckResult result = must(
      check_batching(FakeEngine(rows_signature(), unrunnable), worker, {.mode = Mode::padded}));
  EXPECT_EQ(result.verdict.mode, Mode::padded);
  EXPECT_TRUE(result.contract.paddable[0]);
}

TEST(Check, NeedsTheOwnersWordAndTheTrialsWhereThereIsNoGraph) {
  FakeWorker worker(row_sums());
  const FakeEngine opaque(rows_signature(), row_sums(), true);
  EXPECT_EQ(must(check_batching(opaque, worker, {})).verdict.mode, Mode::solo);
  EXPECT_EQ(must(check(row_sums(), {.mode = Mode::same_shape})).verdict.mode, Mode::same_shape);
  const Function mixing = over_rows([](Row, Row batch) { return sum(batch); });
  EXPECT_EQ(must(check(mixing, {.mode = Mode::padded})).verdict.mode, Mode::solo);
}

TEST(Check, RefusesHintsThatDoNotFit) {
  EXPECT_THAT(error_of(check(row_sums(), {.inputs = {{"z", {}}}})),
              HasSubstr("names the input 'z'"));
  EXPECT_THAT(error_of(check(row_sums(), {.inputs = {{"x", {.shape = Shape{-1}}}}})),
              HasSubstr("declares [-1, -1]"));
  EXPECT_THAT(error_of(check(row_sums(), {.mode = Mode::padded}, {{spec("x", {})}, {}})),
              HasSubstr("no input has a batch axis"));
}

}  // namespace
}  // namespace weir::testing
