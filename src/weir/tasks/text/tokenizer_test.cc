#include "weir/tasks/text/tokenizer.h"

#include "weir/base/text.h"
#include "weir/tasks/text/sequencer.h"
#include "weir/tensor/testing.h"

namespace weir::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

// Its own padding and truncation would spoil every test here.
constexpr std::string_view kDefinition = R"({
  "truncation": {"max_length": 3, "strategy": "LongestFirst", "stride": 0},
  "padding": {"strategy": {"Fixed": 20}, "direction": "Right", "pad_id": 0, "pad_type_id": 0,
              "pad_token": "?"},
  "pre_tokenizer": {"type": "Whitespace"},
  "post_processor": {"type": "BertProcessing", "cls": ["<", 8], "sep": [">", 9]},
  "model": {"type": "WordLevel", "unk_token": "?",
            "vocab": {"?": 0, "a": 1, "bb": 2, "ééé": 3, "d": 4, "<": 8, ">": 9}}
})";

const Tokenizer& tokenizer() {
  static const Tokenizer instance = must(Tokenizer::parse(kDefinition, false));
  return instance;
}

Sequencer cutting_to(std::size_t max_length, Side side = Side::right) {
  return {tokenizer(), {"", max_length, true, side}};
}

TEST(Tokenizer, CutsEitherEndAndKeepsTheSpecialTokens) {
  const std::string text = "a bb ééé d";
  EXPECT_THAT(must(cutting_to(50)(text)).ids, ElementsAre(8, 1, 2, 3, 4, 9));
  EXPECT_THAT(must(cutting_to(4)(text)).ids, ElementsAre(8, 1, 2, 9));
  EXPECT_THAT(must(cutting_to(4, Side::left)(text)).ids, ElementsAre(8, 3, 4, 9));
}

TEST(Tokenizer, CutsAPairFromItsLongerText) {
  const Sequence pair = must(cutting_to(6)(TextPair{"d", "a bb ééé d"}));
  EXPECT_THAT(pair.ids, ElementsAre(8, 4, 9, 1, 2, 9));
  EXPECT_THAT(pair.type_ids, ElementsAre(0, 0, 0, 1, 1, 1));
}

TEST(Tokenizer, GivesForPartOfALongTextWhatTheWholeWould) {
  const std::vector<std::string> words = {"?", "a", "bb", "ééé", "d"};
  for (int seed = 0; seed < 40; ++seed) {
    Dice dice(seed);
    std::string text;
    TokenIds all(static_cast<std::size_t>(dice.between(20, 3000)));
    for (std::int64_t& id : all) {
      id = dice.between(1, 4);
      text += words[static_cast<std::size_t>(id)];
      text.append(static_cast<std::size_t>(dice.between(1, 1 + seed)), ' ');
    }
    const Side side = dice.toss() ? Side::left : Side::right;
    TokenIds expected = {8};
    expected.append_range(side == Side::left ? std::span(all).last(20) : std::span(all).first(20));
    expected.push_back(9);
    EXPECT_EQ(must(cutting_to(22, side)(text)).ids, expected) << "seed " << seed;
  }
}

TEST(Tokenizer, RefusesOneTokenTooManyWhenItMayNotCut) {
  const Sequencer strict(tokenizer(), {"d ", 5, false, Side::right});
  EXPECT_THAT(must(strict("a a")).ids, ElementsAre(8, 4, 1, 1, 9));
  EXPECT_THAT(error_of(strict("a a a")), HasSubstr("has 6 tokens, and the maximum length is 5"));
}

TEST(Tokenizer, ReadsPastAHugeWordOrElseRefuses) {
  const std::string word(80'000, 'x');
  EXPECT_THAT(must(cutting_to(9)(word + " a bb d")).ids, ElementsAre(8, 0, 1, 2, 4, 9));
  EXPECT_THAT(must(cutting_to(9, Side::left)("a bb " + word)).ids, ElementsAre(8, 1, 2, 0, 9));
  EXPECT_THAT(error_of(cutting_to(9)(std::string(Tokenizer::kMaxBytesRead, ' ') + "a")),
              HasSubstr("the 1048576 that Weir reads of a text hold only 0 tokens"));
}

TEST(Tokenizer, GivesTheOddTokenToTheLongerOfTwoLongTexts) {
  const auto repeated = [](std::string_view word, std::size_t count) {
    return joined(std::vector(count, word), ' ');
  };
  const Sequencer sequencer = cutting_to(6);
  EXPECT_THAT(must(sequencer(TextPair{repeated("bb", 5001), repeated("a", 5000)})).ids,
              ElementsAre(8, 2, 2, 9, 1, 9));
  EXPECT_THAT(must(sequencer(TextPair{repeated("a", 5000), repeated("bb", 5001)})).ids,
              ElementsAre(8, 1, 9, 2, 2, 9));
}

TEST(Tokenizer, TakesIdsAsTheyAre) {
  EXPECT_THAT(must(cutting_to(2, Side::left)(TokenIds{1, 2, 9})).ids, ElementsAre(2, 9));
  EXPECT_THAT(error_of(cutting_to(2)(TokenIds{10})), HasSubstr("0 to 9"));
  EXPECT_THAT(error_of(cutting_to(2)(TokenIds{-1})), HasSubstr("0 to 9"));
}

TEST(Tokenizer, LocatesTokensInBytesEvenWhenItLowersTheirCase) {
  const auto tokens = must(must(Tokenizer::parse(kDefinition, true)).tokens("ÉÉÉ BB", true));
  ASSERT_EQ(tokens.size(), 4);
  EXPECT_THAT(tokens[0], ::testing::FieldsAre(8, "<", true, 0, 0));
  EXPECT_THAT(tokens[2], ::testing::FieldsAre(2, "BB", false, 7, 9));
}

TEST(Tokenizer, ReportsWhatItCannotRead) {
  EXPECT_THAT(error_of(Tokenizer::parse("{", false)), HasSubstr("line 1"));
  EXPECT_THAT(error_of(cutting_to(9)("a \xFF")), HasSubstr("invalid utf-8"));
  EXPECT_THAT(error_of(cutting_to(9)("")), HasSubstr("empty"));
}

}  // namespace
}  // namespace weir::testing
