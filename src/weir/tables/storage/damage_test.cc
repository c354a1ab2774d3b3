// What a power cut or a bad disk leaves of the embedded store. More is in
// tests/test_table_damage.py.

#include <algorithm>

#include "weir/base/file.h"
#include "weir/base/log.h"
#include "weir/tables/storage/database_files.h"
#include "weir/tables/storage/log_file.h"
#include "weir/tables/storage/open.h"
#include "weir/tables/storage/recent_changes.h"
#include "weir/tables/testing.h"

namespace weir::testing {
namespace {

using ::testing::ElementsAre;

constexpr std::size_t kBlockBytes = 32U << 10U;

TEST(LogFile, ReadsWhatIsWrittenAroundTheEndOfABlock) {
  for (std::size_t size = kBlockBytes - 20; size < kBlockBytes; ++size) {
    const std::vector<std::string> records{std::string(size, 'a'), "b", std::string(70'000, 'c')};
    std::string file;
    for (const std::string& record : records) storage::append_to_log(file, record);
    const storage::LogContents log = storage::read_log(file);
    ASSERT_EQ(log.records.size(), 3);
    for (std::size_t i = 0; i < 3; ++i) EXPECT_EQ(log.records[i].bytes(), records[i]);
    EXPECT_EQ(log.end, file.size());
    EXPECT_FALSE(log.damaged_before_end());
  }
}

TEST(RecentChanges, BlamesEveryTableOnceItHasForgottenOne) {
  storage::RecentChanges recent(1);
  for (std::uint64_t i = 1; i <= 40; ++i) recent.add(std::format("t{}", i), i);
  EXPECT_THAT(storage::RecentChanges::since(39, recent.note()), ElementsAre("t39", "t40"));
  EXPECT_EQ(storage::RecentChanges::since(9, recent.note()).size(), 32);
  EXPECT_THAT(storage::RecentChanges::since(8, recent.note()), ElementsAre("*"));
  EXPECT_THAT(storage::RecentChanges::since(8, ""), ElementsAre("*"));
}

// The files of a server that was killed after pushing 1 to a, 10 to b, and then 100 to a.
class DamagedLog : public ::testing::Test {
 protected:
  void push(std::size_t last_keys) {
    log::configure(log::Format::text, log::Level::error);
    const ScratchFolder source;
    const auto tables = must(storage::open_tables({.data_dir = source.path()}));
    const auto a = make_table(*tables, R"({"dim": 1})", "a");
    const auto b = make_table(*tables, R"({"dim": 1})", "b");
    const auto note_files = [&] {
      for (const std::filesystem::path& file : storage::files_in(source.path() / "tables")) {
        if (file.filename() != "reserve") files_[file.filename()] = must(read_file(file, 1 << 20));
        if (file.extension() == ".log") log_name_ = file.filename();
      }
      ends_.push_back(files_[log_name_].size());
    };
    note_files();
    must(a->push(Keys{0}, Floats{1}));
    note_files();
    must(b->push(Keys{0}, Floats{10}));
    note_files();
    Keys keys(last_keys);
    std::ranges::generate(keys, [next = tables::Key()]() mutable { return next++; });
    must(a->push(keys, Floats(last_keys, 100)));
    note_files();
  }

  [[nodiscard]] std::string whole_log() const { return files_.at(log_name_); }

  [[nodiscard]] std::string garbled(std::size_t at, int bits) const {
    std::string log = whole_log();
    log[at] = static_cast<char>(log[at] ^ bits);
    return log;
  }

  // Row 0 of each table after a restart, or -1 for a table that is refused as damaged.
  [[nodiscard]] Floats restart_with(const std::string& log) const {
    const ScratchFolder folder;
    for (const auto& [name, bytes] : files_) {
      folder.write("tables" / name, name == log_name_ ? log : bytes);
    }
    const auto tables = must(storage::open_tables({.data_dir = folder.path()}));
    Floats rows;
    for (const char* name : {"a", "b"}) {
      const auto table = tables->find(name);
      rows.push_back(table ? values_of(**table, {0})[0] : -1);
      if (table) continue;
      EXPECT_THAT(error_of(table), ::testing::StartsWith(std::format("table '{}'", name)));
      EXPECT_THAT(error_of(table), ::testing::HasSubstr("weir table repair"));
    }
    return rows;
  }

  // How many pushes end at or before `at`.
  [[nodiscard]] std::size_t pushes_before(std::size_t at) const {
    return static_cast<std::size_t>(std::ranges::upper_bound(ends_, at) - ends_.begin()) - 1;
  }

  std::map<std::filesystem::path, std::string> files_;
  std::filesystem::path log_name_;
  std::vector<std::size_t> ends_;  // Of the log, before the first push and after each.
};

TEST_F(DamagedLog, CutAnywhereKeepsTheWholePushes) {
  push(1);
  const std::vector<Floats> kept{{0, 0}, {1, 0}, {1, 10}, {101, 10}};
  for (std::size_t at = ends_.front(); at <= ends_.back(); ++at) {
    ASSERT_EQ(restart_with(whole_log().substr(0, at)), kept[pushes_before(at)]) << at;
  }
}

TEST_F(DamagedLog, ZeroedFromAnywhereInTheLastPushKeepsTheOthers) {
  push(1);
  for (std::size_t at = ends_[2]; at < ends_[3]; ++at) {
    const std::string log = whole_log().substr(0, at) + std::string(ends_[3] - at, '\0');
    ASSERT_EQ(restart_with(log), (Floats{1, 10})) << at;
  }
}

TEST_F(DamagedLog, GarbledAnywhereLosesTheLastPushOrRefusesJustTheTableHit) {
  push(1);
  const std::vector<Floats> left{{-1, 10}, {101, -1}, {1, 10}};
  for (std::size_t at = ends_.front(); at < ends_.back(); ++at) {
    ASSERT_EQ(restart_with(garbled(at, 1 << (at % 8))), left[pushes_before(at)]) << at;
  }
}

TEST_F(DamagedLog, ALastPushOfSeveralBlocksMayLackAnyPage) {
  constexpr std::size_t kPage = 4096;
  push(4000);
  ASSERT_GT(ends_[3], 2 * kBlockBytes);
  for (std::size_t page = 0; page < ends_[3]; page += kPage) {
    const std::size_t from = std::max(page, ends_[2]);
    const std::size_t size = std::min(page + kPage, ends_[3]) - from;
    ASSERT_EQ(restart_with(whole_log().replace(from, size, size, '\0')), (Floats{1, 10})) << page;
  }
  EXPECT_EQ(restart_with(garbled(ends_[1] + 9, 1)), (Floats{101, -1}));
  // The push that would have said whose change was lost is itself torn.
  EXPECT_EQ(restart_with(garbled(ends_[1] + 9, 1).substr(0, ends_[3] - 1)), (Floats{-1, -1}));
}

}  // namespace
}  // namespace weir::testing
