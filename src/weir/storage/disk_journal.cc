#include "weir/storage/disk_journal.h"

#include <bit>
#include <cstring>
#include <mutex>
#include <optional>

#include "weir/base/text.h"
#include "weir/formats/contents.h"
#include "weir/params/accessor.h"
#include "weir/params/new_file.h"
#include "weir/storage/database.h"
#include "weir/storage/folder_lock.h"

namespace weir::storage {
namespace {

constexpr std::string_view kJournalVersion = "1";
constexpr std::size_t kReplayBytes = 1U << 20U;

std::string prefix_of(const std::string& table) { return "table/" + table + "/"; }

template <typename T>
std::string_view raw(const T& value) {
  return as_text(std::as_bytes(std::span(&value, 1)));
}

// Adds an entry under a table's prefix to `changes`.
Status read_entry(std::string_view key, std::string_view value, params::Changes& changes) {
  if (key.starts_with('c') && value.size() == sizeof(params::Receipt)) {
    params::Receipt receipt;
    std::memcpy(static_cast<void*>(&receipt), value.data(), value.size());
    changes.receipts.emplace_back(key.substr(1), receipt);
    return {};
  }
  if (!key.starts_with('r') || key.size() != 1 + sizeof(params::Key) || value.empty() ||
      value.size() % sizeof(float) != 0) {
    return fail(Code::internal, "the database has an entry that is neither a row nor a receipt");
  }
  params::Key swapped = 0;
  std::memcpy(&swapped, &key[1], sizeof swapped);
  params::Row row(value.size() / sizeof(float));
  std::memcpy(row.data(), value.data(), value.size());
  changes.add(std::byteswap(swapped), row);
  return {};
}

class DiskJournal final : public params::Journal {
 public:
  DiskJournal(std::filesystem::path folder, bool sync) : folder_(std::move(folder)), sync_(sync) {}

  Result<bool> open(bool create) override {
    const std::scoped_lock lock(mutex_);
    if (database_) return true;
    if (std::error_code error; !create && !std::filesystem::exists(folder_, error) && !error) {
      return false;
    }
    WEIR_TRY(params::make_private_folder(folder_));
    WEIR_LET(FolderLock held, FolderLock::take(folder_));
    auto database = std::make_unique<Database>(folder_, sync_);
    WEIR_TRY(
        database->scan("version", [this](std::string_view, std::string_view version) -> Status {
          if (version == kJournalVersion) return {};
          return fail(Code::unsupported, "the tables in {} have version {}, and this Weir reads {}",
                      folder_.string(), quote(version), kJournalVersion);
        }));
    folder_lock_.emplace(std::move(held));
    database_ = std::move(database);
    return true;
  }

  Result<std::map<std::string, params::Spec>> tables() override {
    std::map<std::string, params::Spec> specs;
    const auto add = [&](std::string_view name, std::string_view json) -> Status {
      WEIR_LET(specs[std::string(name)], params::parse_spec(json));
      return {};
    };
    const std::scoped_lock lock(mutex_);
    WEIR_TRY(database_->scan("spec/", add));
    return specs;
  }

  Status replay(const std::string& table,
                const std::function<Status(const params::Changes&)>& restore) override {
    params::Changes piece;
    std::size_t bytes = 0;
    const auto add = [&](std::string_view key, std::string_view value) -> Status {
      WEIR_TRY(read_entry(key, value, piece));
      bytes += value.size();
      if (bytes < kReplayBytes) return {};
      bytes = 0;
      return restore(std::exchange(piece, {}));
    };
    const std::scoped_lock lock(mutex_);
    WEIR_TRY(database_->scan(prefix_of(table), add));
    return restore(piece);
  }

  Status create(const std::string& table, const params::Spec& spec) override {
    rocksdb::WriteBatch batch;
    batch.Put("version", kJournalVersion);
    batch.Put("spec/" + table, to_json(spec));
    return commit(batch);
  }

  Status drop(const std::string& table) override {
    rocksdb::WriteBatch batch;
    batch.Delete("spec/" + table);
    batch.DeleteRange(prefix_of(table), prefix_of(table) + '\xFF');
    return commit(batch);
  }

  Status write(const std::string& table, const params::Changes& changes) override {
    rocksdb::WriteBatch batch;
    const auto set = [&](std::string_view key, std::string_view value) {
      value.empty() ? batch.Delete(key) : batch.Put(key, value);
    };
    std::string entry = prefix_of(table);
    const std::size_t prefix = entry.size();
    changes.for_each([&](params::Key key, std::span<const float> row) {
      set(entry.erase(prefix).append("r").append(raw(std::byteswap(key))),
          as_text(std::as_bytes(row)));
    });
    for (const auto& [client, receipt] : changes.receipts) {
      set(entry.erase(prefix).append("c").append(client), receipt ? raw(*receipt) : "");
    }
    return commit(batch);
  }

 private:
  Status commit(rocksdb::WriteBatch& batch) {
    const std::scoped_lock lock(mutex_);
    return database_->write(batch);
  }

  const std::filesystem::path folder_;
  const bool sync_;
  std::mutex mutex_;
  std::optional<FolderLock> folder_lock_;
  std::unique_ptr<Database> database_;
};

}  // namespace

std::unique_ptr<params::Journal> make_disk_journal(std::filesystem::path folder, bool sync) {
  return std::make_unique<DiskJournal>(std::move(folder), sync);
}

}  // namespace weir::storage
