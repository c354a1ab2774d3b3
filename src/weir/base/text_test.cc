#include "weir/base/text.h"

#include <gtest/gtest.h>

#include <cstdint>

namespace weir {
namespace {

TEST(Quote, ShortensLongTextBetweenCharacters) {
  EXPECT_EQ(quote("x"), "'x'");
  const std::string text = std::string(119, 'a') + "é and more";
  EXPECT_EQ(quote(text), "'" + std::string(119, 'a') + "...'");
}

TEST(Printable, LeavesNoWayToForgeALine) { EXPECT_EQ(printable("a\nb\x1b[0m é"), "a b [0m é"); }

TEST(ParseNumber, TakesOnlyAWholeNumberThatFits) {
  EXPECT_EQ(parse_number<int>("-12"), -12);
  for (const char* text : {"", "1x", " 1", "1.5", "256"}) {
    EXPECT_EQ(parse_number<std::uint8_t>(text), std::nullopt) << text;
  }
}

}  // namespace
}  // namespace weir
