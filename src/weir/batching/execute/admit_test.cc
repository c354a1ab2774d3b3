#include "weir/batching/execute/admit.h"

#include "weir/batching/execute/jobs.h"
#include "weir/batching/execute/testing.h"

namespace weir::testing {
namespace {

using ::testing::HasSubstr;

// ids and mask [batch, length], and a shared k [1].
Contract masked_contract() {
  Contract contract = unbatched(
      {{spec("ids", {"batch", "length"}), spec("mask", {"batch", "length"}), spec("k", {"1"})},
       {}});
  make_dense(contract.inputs[0], 0, {{1, 0}});
  make_dense(contract.inputs[1], 0, {{1, 0}});
  contract.inputs[0].meaning = Meaning::indices;
  contract.inputs[1].meaning = Meaning::mask;
  contract.paddable = 1;
  return contract;
}

Result<Samples> admit_masked(const Tensor& ids, const Tensor& mask, double k = 1) {
  return admit(masked_contract(), Mode::padded,
               {{"ids", {ids}}, {"mask", {mask}}, {"k", {floats({1}, {k})}}});
}

std::string refusal(std::vector<NamedValue> inputs) {
  return error_of(admit(rows_contract(), Mode::padded, std::move(inputs)));
}

TEST(Admit, NamesTheInputTheRuleAndTheValue) {
  const Value row{floats({1, 1}, {1})};
  EXPECT_EQ(refusal({{"z", row}}), "there is no input 'z'; the inputs are: 'x'");
  EXPECT_EQ(refusal({{"x", row}, {"x", row}}), "input 'x' is given twice");
  EXPECT_EQ(refusal({}), "input 'x': it is missing; the model needs FP32 of shape [-1, -1]");
  EXPECT_EQ(refusal({{"x", {integers({1, 1}, {1})}}}),
            "input 'x': the datatype must be FP32, got INT64");
  EXPECT_EQ(refusal({{"x", {floats({1}, {1})}}}), "input 'x': the shape must be [-1, -1], got [1]");
  EXPECT_THAT(refusal({{"x", {floats({1}, {1}), {0, 2}}}}),
              HasSubstr("input 'x': lod offsets must end at 1"));
  EXPECT_THAT(refusal({{"x", {floats({0}, {}), {0}}}}), HasSubstr("1 to 65536 samples, got 0"));
}

TEST(Admit, RefusesInputsThatDisagreeOnTheSamples) {
  EXPECT_EQ(error_of(admit_masked(floats({2, 1}, {1, 2}), floats({1, 1}, {1}))),
            "input 'ids' has 2 samples, but input 'mask' has 1");
}

TEST(Admit, NeverPadsAwayADisagreementOnLength) {
  const Samples request = must(admit_masked(floats({1, 2}, {1, 2}), floats({1, 1}, {1})));
  EXPECT_EQ(request.mode, Mode::solo);
  EXPECT_EQ(request.doubt, "axis 1 of input 'mask' has size 1, but a matching axis has 2");
}

TEST(Admit, ComparesOnlySharedInputs) {
  const Tensor one = floats({1, 1}, {1});
  const std::string batch_key = must(admit_masked(one, one, 2)).batch_key;
  EXPECT_EQ(must(admit_masked(floats({1, 1}, {9}), one, 2)).batch_key, batch_key);
  EXPECT_NE(must(admit_masked(one, one, 3)).batch_key, batch_key);
}

TEST(Admit, MakesTheMaskOfARaggedRequest) {
  const Samples request =
      must(admit(masked_contract(), Mode::padded,
                 {{"ids", {floats({3}, {7, 8, 9}), {0, 2, 3}}}, {"k", {floats({1}, {1})}}}));
  EXPECT_EQ(to_doubles(request.inputs[1].tensor), (Doubles{1, 1, 1}));
  EXPECT_EQ(request.inputs[1].lod, (Lod{0, 2, 3}));
}

TEST(Admit, TakesPackedOffsetsAsLodOrAsATensor) {
  const Contract contract = packed_contract({});
  const Tensor values = floats({4}, {1, 2, 3, 4});
  const Value offsets{integers({3}, {0, 3, 4})};
  EXPECT_EQ(must(admit(contract, Mode::same_shape, {{"values", {values, {0, 3, 4}}}})).count, 2);
  EXPECT_EQ(
      must(admit(contract, Mode::same_shape, {{"values", {values}}, {"offsets", offsets}})).count,
      2);
  EXPECT_THAT(error_of(admit(contract, Mode::same_shape,
                             {{"values", {values, {0, 1, 4}}}, {"offsets", offsets}})),
              HasSubstr("but 'offsets' has '0,3,4'"));
  EXPECT_THAT(error_of(admit(contract, Mode::same_shape, {{"values", {values}}})),
              HasSubstr("needs a lod parameter"));
}

TEST(Jobs, AnOddMaskIsNotPadded) {
  const auto mode_for = [](const Doubles& mask) {
    const Samples request = must(admit_masked(floats({1, 3}, {0, 0, 0}), floats({1, 3}, mask)));
    return must(make_jobs(masked_contract(), {}, request)).front().mode;
  };
  EXPECT_EQ(mode_for({1, 1, 0}), Mode::padded);
  EXPECT_EQ(mode_for({0, 0, 0}), Mode::same_shape);
  EXPECT_EQ(mode_for({0, 1, 1}), Mode::same_shape);
  EXPECT_EQ(mode_for({1, 0.5, 0}), Mode::same_shape);
}

TEST(Jobs, RaggedSamplesQueueApartUnlessSplittingIsOff) {
  const Samples request = must(
      admit(rows_contract(), Mode::padded, {{"x", {floats({4}, {1, 2, 3, 4}), {0, 1, 2, 4}}}}));
  EXPECT_EQ(must(make_jobs(rows_contract(), {}, request)).size(), 2);
  EXPECT_EQ(must(make_jobs(rows_contract(), {.split = false}, request)).size(), 1);
  EXPECT_EQ(error_of(make_jobs(rows_contract(), {.max_samples = 2, .split = false}, request)),
            "the request has 3 samples; the limit is 2, and splitting is off");
}

TEST(Jobs, ARequestMayTakeOnlySoManyBatches) {
  const auto jobs_for = [](std::int64_t samples) {
    const Samples request =
        must(admit(rows_contract(), Mode::padded, {{"x", {floats({samples, 0}, {})}}}));
    return error_of(make_jobs(rows_contract(), {.max_samples = 2}, request));
  };
  EXPECT_EQ(jobs_for(131'072), "(no error)");
  EXPECT_THAT(jobs_for(131'073), HasSubstr("the limit is 65536 batches of 2"));
}

}  // namespace
}  // namespace weir::testing
