#include <map>
#include <random>

#include "weir/tables/storage/database.h"
#include "weir/tables/testing.h"

namespace weir::testing {
namespace {

using Entries = std::vector<std::pair<std::string, std::string>>;

Entries scanned(storage::Database& database, const std::string& prefix,
                storage::Database::Order order) {
  Entries entries;
  const auto collect = [&](std::string_view key, std::string_view value) {
    entries.emplace_back(prefix + std::string(key), value);
    return Status();
  };
  must(database.scan(prefix, collect, order));
  return entries;
}

// Few letters, so that keys repeat, are prefixes of each other, and lie on both sides of 8 bytes.
TEST(WriteBuffer, ReadsAsAMapDoesBeforeAndAfterItIsFlushed) {
  using namespace std::string_view_literals;
  const ScratchFolder folder;
  std::mt19937 random(0);  // NOLINT(bugprone-random-generator-seed): to be repeatable.
  std::map<std::string, std::string> wanted;
  const auto compare = [&](storage::Database& database) {
    for (const std::string prefix : {"", "a", "aa\xF0", "\xF0\xF0", "b"}) {
      Entries some(wanted.begin(), wanted.end());
      std::erase_if(some, [&](const auto& entry) { return !entry.first.starts_with(prefix); });
      EXPECT_EQ(scanned(database, prefix, storage::Database::Order::rising), some);
      std::ranges::reverse(some);
      EXPECT_EQ(scanned(database, prefix, storage::Database::Order::falling), some);
    }
  };
  for (int life = 0; life < 3; ++life) {
    storage::Database database(folder.path(), false);
    compare(database);
    rocksdb::WriteBatch batch;
    for (int i = 0; i < 5000; ++i) {
      std::string key(1 + (random() % 12), ' ');
      for (char& letter : key) letter = "aaaa\0\xF0"sv[random() % 6];
      if (random() % 4 == 0) {
        batch.Delete(key);
        wanted.erase(key);
      } else {
        batch.Put(key, wanted[key] = std::to_string(random()));
      }
    }
    must(database.write(batch, {}));
    compare(database);
  }
}

}  // namespace
}  // namespace weir::testing
