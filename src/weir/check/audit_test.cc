#include "weir/check/audit.h"

#include <algorithm>

#include "weir/batch/testing.h"

namespace weir::testing {
namespace {

using Cause = Mismatch::Cause;

// Serves [-1, -2] beside [7, 8, 9], and audits the first.
std::optional<Cause> cause_in(std::function<double(Row, Row)> reduce) {
  const Contract contract = rows_contract();
  FakeWorker worker(over_rows(std::move(reduce)));
  const Samples subject = must(admit(contract, Mode::padded, {{"x", {floats({1, 2}, {-1, -2})}}}));
  const Samples neighbour =
      must(admit(contract, Mode::padded, {{"x", {floats({1, 3}, {7, 8, 9})}}}));
  ServedBatch served{.portions = {all_of(subject), all_of(neighbour)}};
  served.execution = must(execute(contract, worker, served.portions, {}));
  const auto mismatch = audit(contract, worker, served, 0, std::nullopt, {});
  return mismatch ? std::optional(mismatch->cause) : std::nullopt;
}

TEST(Audit, PassesASoundModel) {
  EXPECT_EQ(cause_in([](Row row, Row) { return sum(row); }), std::nullopt);
}

TEST(Audit, TellsNeighboursFromPadding) {
  EXPECT_EQ(cause_in([](Row row, Row batch) { return sum(row) + sum(batch); }), Cause::neighbours);
  EXPECT_EQ(cause_in([](Row row, Row) { return std::ranges::max(row); }), Cause::padding);
}

TEST(Audit, IgnoresAMismatchThatDoesNotRecur) {
  EXPECT_EQ(cause_in([glitch = 5.0](Row row, Row) mutable {
              return sum(row) + std::exchange(glitch, 0);
            }),
            std::nullopt);
}

TEST(Audit, IgnoresAModelThatDiffersFromItself) {
  EXPECT_EQ(cause_in([calls = 0.0](Row, Row) mutable { return ++calls; }), std::nullopt);
}

}  // namespace
}  // namespace weir::testing
