#include "weir/tables/group_commit.h"

#include <latch>
#include <thread>

#include "weir/tables/memory_rows.h"
#include "weir/tables/testing.h"

namespace weir::testing {
namespace {

// Holds its first write until it is told to go on, and fails the second if asked to.
struct HeldJournal final : tables::Journal {
  Status write(const std::string&, std::span<const tables::Changes> changes) override {
    sizes.push_back(changes.size());
    if (sizes.size() == 1) {
      entered.count_down();
      released.wait();
    }
    return fails && sizes.size() == 2 ? fail(Code::exhausted, "the disk is full") : Status();
  }

  std::vector<std::size_t> sizes;
  std::latch entered{1};
  std::latch released{1};
  bool fails = false;
};

class WaitingPushes : public ::testing::Test {
 protected:
  struct Push {
    tables::Key key;
    float value;
    std::optional<tables::PushId> id;
  };

  // Each arrives in turn while the first is being written. Gives how each ended.
  std::vector<std::string> push_all(const std::vector<Push>& pushes) {
    std::vector<std::string> endings(pushes.size());
    std::vector<std::jthread> threads;
    for (std::size_t i = 0; i < pushes.size(); ++i) {
      threads.emplace_back([&, i] {
        const auto outcome =
            table_.push(Keys{pushes[i].key}, Floats{pushes[i].value}, pushes[i].id);
        const char* success = outcome == tables::Outcome::applied ? "applied" : "duplicate";
        endings[i] = outcome ? success : outcome.error().message;
      });
      journal_->entered.wait();
      while (rows_->waiting() < i) std::this_thread::yield();
    }
    EXPECT_EQ(values_of(table_, {pushes[0].key}), Floats{0}) << "it is not yet on the disk";
    journal_->released.count_down();
    threads.clear();
    return endings;
  }

  std::shared_ptr<tables::Backing> backing_ =
      std::make_shared<tables::Backing>(std::make_unique<HeldJournal>());
  HeldJournal* journal_ = dynamic_cast<HeldJournal*>(backing_->journal.get());
  std::shared_ptr<tables::MemoryRows> rows_ = std::make_shared<tables::MemoryRows>(
      "t", must(tables::parse_spec(R"({"dim": 1})")), backing_);
  tables::Table table_{"t", rows_};
};

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

TEST_F(WaitingPushes, ShareOneWriteAndSeeEachOther) {
  EXPECT_THAT(push_all({{1, 1}, {1, 2}, {2, 4}, {1, 8}, {2, 16}}), Each("applied"));
  EXPECT_THAT(journal_->sizes, ElementsAre(1, 4));
  EXPECT_EQ(values_of(table_, {1, 2}), (Floats{11, 20}));
  EXPECT_EQ(must(table_.count()), 2);
}

TEST_F(WaitingPushes, FailAloneIfTheyOverflowOrFindNoRoom) {
  backing_->max_bytes = tables::RowMap(1).bytes_for(2);
  const auto endings = push_all({{1, 1}, {2, 3e38F}, {2, 3e38F}, {3, 1}, {1, 1}});
  EXPECT_THAT(endings, ElementsAre("applied", "applied", HasSubstr("overflow"),
                                   HasSubstr("the limit is"), "applied"));
  EXPECT_EQ(values_of(table_, {1, 2, 3}), (Floats{2, 3e38F, 0}));
  EXPECT_EQ(backing_->bytes, backing_->max_bytes);
}

TEST_F(WaitingPushes, ApplyOnceBesideTheirOwnRetry) {
  const tables::PushId id{"a", 1};
  EXPECT_THAT(push_all({{1, 1}, {1, 2, id}, {1, 2, id}}),
              ElementsAre("applied", "applied", "duplicate"));
  EXPECT_EQ(values_of(table_, {1}), Floats{3});
}

TEST_F(WaitingPushes, ChangeNothingIfTheirWriteFails) {
  journal_->fails = true;
  const tables::PushId id{"a", 1};
  EXPECT_THAT(push_all({{1, 1}, {1, 2, id}, {2, 4}, {1, 2, id}}),
              ElementsAre("applied", HasSubstr("full"), HasSubstr("full"), "applied"));
  EXPECT_EQ(values_of(table_, {1, 2}), (Floats{3, 0}));
}

}  // namespace
}  // namespace weir::testing
