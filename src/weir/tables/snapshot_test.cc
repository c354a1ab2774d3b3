#include "weir/tables/snapshot.h"

#include "weir/base/file.h"
#include "weir/tables/memory_store.h"
#include "weir/tables/testing.h"

namespace weir::testing {
namespace {

using tables::SaveMode;
using ::testing::HasSubstr;

class Snapshots : public ::testing::Test {
 protected:
  tables::SnapshotSummary save(const std::string& snapshot, SaveMode mode) {
    return must(tables_.save("t", snapshot, {mode}));
  }
  auto copy() { return stored_rows(*must(tables_.find("copy"))); }

  ScratchFolder folder_;
  tables::Tables tables_{tables::make_memory_store(std::make_unique<tables::Journal>(), {}),
                         folder_.path()};
};

TEST_F(Snapshots, DeltasCarryChangesAndDeletionsInOrder) {
  const auto table = make_table(tables_, R"({"dim": 1, "rule": "adam"})");
  must(table->push(Keys{0, 1, 2}, Floats{0.1F, 0.2F, 0.3F}));
  save("base", SaveMode::base);
  must(table->push(Keys{1, 3}, Floats{1, 1}));
  must(table->erase(Keys{0}));
  const auto first = save("first", SaveMode::delta);
  EXPECT_EQ(std::pair(first.rows, first.deletions), std::pair(2UL, 1UL));
  must(table->push(Keys{0}, Floats{1}));
  must(table->erase(Keys{3}));
  EXPECT_EQ(save("second", SaveMode::delta).since, "first");

  EXPECT_THAT(error_of(tables_.load("copy", "first")), HasSubstr("out of order"));
  EXPECT_FALSE(tables_.find("copy"));
  must(tables_.load("copy", "base"));
  const auto base = copy();
  EXPECT_THAT(error_of(tables_.load("copy", "second")), HasSubstr("out of order"));
  EXPECT_EQ(copy(), base);
  must(tables_.load("copy", "first"));
  EXPECT_THAT(error_of(tables_.load("copy", "first")), HasSubstr("already loaded"));
  must(tables_.load("copy", "second"));
  EXPECT_EQ(copy(), stored_rows(*table));
  must(tables_.load("copy", "base"));
  EXPECT_EQ(copy(), base);
}

TEST_F(Snapshots, AnyDamageIsRefused) {
  const auto table = make_table(tables_, R"({"dim": 2})");
  must(table->push(Keys{1}, Floats{1, 2}));
  save("good", SaveMode::all);
  must(table->push(Keys{1}, Floats{1, 2}));
  const std::string good = must(read_file(folder_.path() / "good", 1000));
  for (std::size_t at = 0; at < good.size(); ++at) {
    std::string flipped = good;
    flipped[at] ^= 1;
    for (const std::string& bad : {flipped, good.substr(0, at)}) {
      folder_.write("bad", bad);
      ASSERT_THAT(error_of(tables_.load("t", "bad")), HasSubstr("/bad: it"));
    }
  }
  EXPECT_EQ(values_of(*table, {1}), (Floats{2, 4}));
}

TEST_F(Snapshots, CtrSavesWhatHasEarnedIt) {
  const auto table = make_table(tables_, R"({"dim": 1, "rule": "ctr"})");
  const auto show = [&](tables::Key key, float shows, float clicks) {
    must(table->push(Keys{key}, Floats{shows, clicks, 1}));
  };
  show(1, 1, 1);
  show(2, 2, 2);
  show(3, 9, 9);
  EXPECT_EQ(save("all", SaveMode::all).rows, 3);
  EXPECT_EQ(save("base", SaveMode::base).rows, 2);
  show(2, 2, 0);
  EXPECT_EQ(save("a", SaveMode::delta).rows, 0);
  show(2, 1, 0);
  EXPECT_EQ(save("b", SaveMode::delta).rows, 1);
  for (int day = 0; day < 16; ++day) must(table->shrink());
  EXPECT_EQ(save("day16", SaveMode::base).rows, 2);
  must(table->shrink());
  EXPECT_EQ(must(tables_.save("t", "day17", {SaveMode::base})).rows, 0);
  for (int day = 17; day < 30; ++day) must(table->shrink());
  EXPECT_EQ(must(table->shrink()), 2);
  EXPECT_EQ(must(tables_.save("t", "c", {SaveMode::delta, "b"})).deletions, 2);
}

TEST_F(Snapshots, StayInTheirFolderAndAreNeverReplaced) {
  make_table(tables_, R"({"dim": 1})");
  EXPECT_THAT(error_of(tables_.save("t", "d", {SaveMode::delta})), HasSubstr("save a base first"));
  save("a", SaveMode::all);
  EXPECT_THAT(error_of(tables_.save("t", "a", {})), HasSubstr("File exists"));
  for (const char* name : {"../a", "/a", "..", ""}) {
    EXPECT_THAT(error_of(tables_.save("t", name, {})), HasSubstr("snapshot's name"));
    EXPECT_THAT(error_of(tables_.load("t", name)), HasSubstr("snapshot's name"));
    EXPECT_THAT(error_of(tables_.save("t", "d", {SaveMode::delta, name})),
                HasSubstr("snapshot's name"));
  }
}

}  // namespace
}  // namespace weir::testing
