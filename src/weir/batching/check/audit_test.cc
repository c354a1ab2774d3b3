#include "weir/batching/check/audit.h"

#include <algorithm>

#include "weir/batching/execute/testing.h"

namespace weir::testing {
namespace {

using Cause = Mismatch::Cause;

std::optional<Cause> audit_first(const Contract& contract, Worker& worker, const Samples& subject,
                                 const Samples& neighbour) {
  ServedBatch served{.slices = {all_of(subject), all_of(neighbour)}};
  served.execution = must(execute(contract, worker, served.slices, {}));
  const auto mismatch = audit(contract, worker, served, 0, std::nullopt, {});
  return mismatch ? std::optional(mismatch->cause) : std::nullopt;
}

// Serves [-1, -2] beside [7, 8, 9], and audits the first.
std::optional<Cause> cause_in(std::function<double(Row, Row)> reduce) {
  const Contract contract = rows_contract();
  FakeWorker worker(over_rows(std::move(reduce)));
  const Samples subject = must(admit(contract, Mode::padded, {{"x", {floats({1, 2}, {-1, -2})}}}));
  const Samples neighbour =
      must(admit(contract, Mode::padded, {{"x", {floats({1, 3}, {7, 8, 9})}}}));
  return audit_first(contract, worker, subject, neighbour);
}

TEST(Audit, PassesASoundModel) {
  EXPECT_EQ(cause_in([](Row row, Row) { return sum(row); }), std::nullopt);
}

TEST(Audit, TellsNeighboursFromPadding) {
  EXPECT_EQ(cause_in([](Row row, Row batch) { return sum(row) + sum(batch); }), Cause::neighbours);
  EXPECT_EQ(cause_in([](Row row, Row) { return std::ranges::max(row); }), Cause::padding);
}

TEST(Audit, CoversPackedModels) {
  Contract contract = packed_contract({spec("y", {"total"})});
  contract.outputs[0].kind = Kind::ragged;
  contract.outputs[0].offsets = 1;
  contract.outputs[0].cut_by_input = true;
  FakeWorker worker([](std::span<const Tensor> inputs, const auto&) {
    const Doubles values = to_doubles(inputs[0]);
    return Tensors{floats(inputs[0].shape(), Doubles(values.size(), std::ranges::max(values)))};
  });
  const Samples subject =
      must(admit(contract, Mode::same_shape, {{"values", {floats({1}, {1}), {0, 1}}}}));
  const Samples neighbour =
      must(admit(contract, Mode::same_shape, {{"values", {floats({2}, {8, 9}), {0, 2}}}}));
  EXPECT_EQ(audit_first(contract, worker, subject, neighbour), Cause::neighbours);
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
