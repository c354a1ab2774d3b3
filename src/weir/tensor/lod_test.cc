#include "weir/tensor/lod.h"

#include "weir/tensor/testing.h"

namespace weir::testing {
namespace {

using ::testing::HasSubstr;

TEST(Lod, ParsesWithSpaces) { EXPECT_EQ(must(parse_lod("0, 3,4 ,6")), (Lod{0, 3, 4, 6})); }

TEST(Lod, RefusesTextThatIsNotOffsets) {
  for (const char* text : {"", "0,,3", "0,3,", "0;3", "0,1.5", "0,99999999999999999999"}) {
    EXPECT_FALSE(parse_lod(text)) << text;
  }
}

TEST(Lod, NamesTheRuleThatIsBroken) {
  const Shape shape = {4, 2};
  EXPECT_THAT(error_of(validate_lod({1, 4}, shape)), HasSubstr("start at 0"));
  EXPECT_THAT(error_of(validate_lod({0, 3, 2, 4}, shape)), HasSubstr("got 2 after 3"));
  EXPECT_THAT(error_of(validate_lod({0, 5}, shape)), HasSubstr("end at 4"));
  EXPECT_TRUE(validate_lod({0, 0, 4, 4}, shape));
}

TEST(Lod, HasFourSpellings) {
  const Lod lod = {0, 3, 4, 6};
  for (const auto& [form, spelling] : {std::pair{LodForm::offsets, Doubles{0, 3, 4, 6}},
                                       {LodForm::starts, {0, 3, 4}},
                                       {LodForm::ends, {3, 4, 6}},
                                       {LodForm::counts, {3, 1, 2}}}) {
    const Tensor encoded = encode_lod(lod, form, DType::int32);
    EXPECT_EQ(to_doubles(encoded), spelling);
    EXPECT_EQ(must(decode_lod(encoded, form, Shape{6})), lod);
  }
}

TEST(Lod, JoinUndoesAnySlicing) {
  for (int seed = 0; seed < 500; ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    const std::int64_t samples = dice.between(1, 8);
    Lod lod = {0};
    for (std::int64_t i = 0; i < samples; ++i) lod.push_back(lod.back() + dice.between(0, 3));
    const Value whole{dice.tensor(DType::int32, {lod.back(), 2}), lod};
    std::vector<Value> slices;
    for (std::int64_t begin = 0; begin < samples;) {
      const std::int64_t end = dice.between(begin + 1, samples);
      const Value& slice =
          slices.emplace_back(slice_samples(whole, std::exchange(begin, end), end));
      ASSERT_TRUE(validate_lod(slice.lod, slice.tensor.shape()));
    }
    const Value joined = must(join_samples(slices));
    ASSERT_EQ(joined.lod, lod);
    ASSERT_EQ(raw(joined.tensor), raw(whole.tensor));
  }
}

}  // namespace
}  // namespace weir::testing
