#include "weir/repository/triton/config.h"

#include "weir/base/testing.h"

namespace weir::testing {
namespace {

using triton::choose_versions;
using triton::Versions;

TEST(VersionPolicy, TakesTheHighestByDefault) {
  EXPECT_EQ(must(choose_versions({}, {2, 10, 9})), Versions{10});
}

TEST(VersionPolicy, TakesAsManyOfTheLatestAsThereAre) {
  EXPECT_EQ(must(choose_versions({.latest = 2}, {1, 5, 7})), (Versions{5, 7}));
  EXPECT_EQ(must(choose_versions({.latest = 4}, {1, 5, 7})), (Versions{1, 5, 7}));
  EXPECT_EQ(must(choose_versions({.latest = triton::VersionPolicy::kAll}, {1, 5})),
            (Versions{1, 5}));
}

TEST(VersionPolicy, TakesThoseNamedThatAreThere) {
  EXPECT_EQ(must(choose_versions({.specific = {1, 5}}, {1, 5, 7})), (Versions{1, 5}));
  EXPECT_EQ(must(choose_versions({.specific = {1, 6}}, {1, 5, 7})), Versions{1});
  EXPECT_THAT(error_of(choose_versions({.specific = {2, 6}}, {1, 5, 7})),
              ::testing::HasSubstr("is there: 2, 6"));
}

}  // namespace
}  // namespace weir::testing
