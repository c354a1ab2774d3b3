#include "weir/tables/storage/open.h"

#include <bit>
#include <cstring>
#include <mutex>
#include <optional>

#include "weir/base/log.h"
#include "weir/tables/accessor.h"
#include "weir/tables/group_commit.h"
#include "weir/tables/new_file.h"
#include "weir/tables/storage/database.h"
#include "weir/tables/storage/database_files.h"
#include "weir/tables/storage/disk_layout.h"
#include "weir/tables/storage/folder_lock.h"
#include "weir/tables/storage/spec_copies.h"
#include "weir/tensor/files/contents.h"

namespace weir::storage {
namespace {

constexpr std::size_t kReplayBytes = 1U << 20U;

template <typename T>
std::string_view raw(const T& value) {
  return as_text(std::as_bytes(std::span(&value, 1)));
}

// Adds an entry under a table's prefix to `changes`.
Status read_entry(std::string_view key, std::string_view value, tables::Changes& changes) {
  if (key.starts_with('c') && value.size() == sizeof(tables::Receipt)) {
    tables::Receipt receipt;
    std::memcpy(static_cast<void*>(&receipt), value.data(), value.size());
    changes.receipts.emplace_back(key.substr(1), receipt);
    return {};
  }
  if (!key.starts_with('r') || key.size() != 1 + sizeof(tables::Key) || value.empty() ||
      value.size() % sizeof(float) != 0) {
    return fail(Code::internal, "the database has an entry that is neither a row nor a receipt");
  }
  tables::Key swapped = 0;
  std::memcpy(&swapped, &key[1], sizeof swapped);
  tables::Row row(value.size() / sizeof(float));
  std::memcpy(row.data(), value.data(), value.size());
  changes.add(std::byteswap(swapped), row);
  return {};
}

void put_changes(const std::string& table, const tables::Changes& changes,
                 rocksdb::WriteBatch& batch) {
  const auto set = [&](std::string_view key, std::string_view value) {
    value.empty() ? batch.Delete(key) : batch.Put(key, value);
  };
  std::string entry = prefix_of(table);
  const std::size_t prefix = entry.size();
  changes.for_each([&](tables::Key key, std::span<const float> row) {
    set(entry.erase(prefix).append("r").append(raw(std::byteswap(key))),
        as_text(std::as_bytes(row)));
  });
  for (const auto& [client, receipt] : changes.receipts) {
    set(entry.erase(prefix).append("c").append(client), receipt ? raw(*receipt) : "");
  }
}

// Once this is done, a table that is made later doesn't count among every table.
Status mark_each(Database& database, const TableNames& tables) {
  rocksdb::WriteBatch batch;
  batch.Delete(std::string(kDamagedPrefix) + kEveryTable);
  for (const std::string& table : tables) batch.Put(kDamagedPrefix + table, "");
  return database.write(batch, {kEveryTable});
}

class DiskJournal final : public tables::Journal {
 public:
  DiskJournal(std::filesystem::path folder, bool sync) : folder_(std::move(folder)), sync_(sync) {}

  Result<bool> open(bool create) override {
    const std::scoped_lock lock(mutex_);
    if (database_) return true;
    if (std::error_code error; !create && !std::filesystem::exists(folder_, error) && !error) {
      return false;
    }
    WEIR_TRY(tables::make_private_folder(folder_));
    WEIR_LET(FolderLock held, FolderLock::take(folder_));
    auto database = std::make_unique<Database>(folder_, sync_);
    WEIR_TRY(database->check_version());
    folder_lock_.emplace(std::move(held));
    database_ = std::move(database);
    for (const std::string& table : dropped_tables(folder_)) std::ignore = finish_drop(table);
    hold_reserve(folder_);
    return true;
  }

  Result<std::map<std::string, Result<tables::Spec>>> tables() override {
    std::map<std::string, Result<tables::Spec>> specs;
    TableNames damaged;
    const std::scoped_lock lock(mutex_);
    WEIR_LET(const SpecTexts texts, read_specs());
    for (const auto& [name, json] : texts) specs.emplace(name, tables::parse_spec(json));
    WEIR_TRY(database_->scan(kDamagedPrefix, [&](std::string_view name, std::string_view) {
      damaged.emplace(name);
      return Status();
    }));
    if (damaged.erase(kEveryTable) > 0) {
      for (const auto& [name, spec] : specs) damaged.insert(name);
      // The specs of some may have been among what was lost.
      for (const auto& [name, json] : spec_copies(folder_)) damaged.insert(name);
      WEIR_TRY(mark_each(*database_, damaged));
    }
    for (const std::string& name : damaged) {
      specs[name] = damaged_database(folder_, "its log has lost changes that were acknowledged");
    }
    for (const std::string& name : dropped_tables(folder_)) specs.erase(name);
    return specs;
  }

  Status replay(const std::string& table,
                const std::function<Status(const tables::Changes&)>& restore) override {
    tables::Changes piece;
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

  Status create(const std::string& table, const tables::Spec& spec) override {
    const std::string json = to_json(spec);
    rocksdb::WriteBatch batch;
    batch.Put(kVersionKey, kDiskVersion);
    batch.Put(kSpecPrefix + table, json);
    const std::scoped_lock lock(mutex_);
    WEIR_TRY(specs_read_);  // Or the name may be that of a table whose rows are still there.
    if (dropped_tables(folder_).contains(table)) WEIR_TRY(finish_drop(table));
    // The mark of an earlier drop must not come back after a power cut.
    WEIR_TRY(tables::sync_folder_of(drop_mark(table)));
    WEIR_TRY(database_->write(batch, {table}));
    std::ignore = copy_spec(folder_, table, json);  // Or at the next start.
    return {};
  }

  // An empty file records the drop, since a full disk has room for that.
  Status drop(const std::string& table) override {
    const std::scoped_lock lock(mutex_);
    if (const Status marked = replace_file(drop_mark(table), ""); !marked) {
      std::ignore = remove_file(drop_mark(table));  // It may be there all the same.
      return marked;
    }
    std::ignore = finish_drop(table);  // Or at the next start, or when the name is used again.
    return {};
  }

  Status write(const std::string& table, std::span<const tables::Changes> changes) override {
    Write mine{table, changes};
    writes_.run(mine, [this](const std::vector<Write*>& group) {
      rocksdb::WriteBatch batch;
      TableNames tables;
      for (const Write* write : group) {
        tables.insert(write->table);
        for (const tables::Changes& each : write->changes) put_changes(write->table, each, batch);
      }
      const std::scoped_lock lock(mutex_);
      const Status written = database_->write(batch, tables);
      for (Write* write : group) write->result = written;
    });
    return mine.result.value_or(fail(Code::unavailable, "out of memory for the change"));
  }

  std::optional<std::filesystem::path> pending_file(const std::string& table) override {
    return pending_path(table);
  }

  Status finish_pending(const std::string& table) override {
    if (!sync_) {
      const std::scoped_lock lock(mutex_);
      WEIR_TRY(database_->sync());
    }
    WEIR_TRY(remove_file(pending_path(table)));
    return tables::sync_folder_of(pending_path(table));  // An earlier try may have removed it.
  }

 private:
  struct Write {
    std::string table;
    std::span<const tables::Changes> changes;
    std::optional<Status> result;
  };

  [[nodiscard]] std::filesystem::path drop_mark(const std::string& table) const {
    return folder_ / (kDroppedPrefix + table);
  }

  [[nodiscard]] std::filesystem::path pending_path(const std::string& table) const {
    return folder_ / (kPendingPrefix + table);
  }

  Status finish_drop(const std::string& table) {
    WEIR_TRY(remove_file(pending_path(table)));
    WEIR_TRY(database_->erase(table));
    WEIR_TRY(remove_spec_copy(folder_, table));
    return remove_file(drop_mark(table));
  }

  // From the database, or from their copies if it is damaged there.
  Result<SpecTexts> read_specs() {
    SpecTexts texts;
    specs_read_ = database_->scan(kSpecPrefix, [&](std::string_view name, std::string_view json) {
      texts.emplace(name, json);
      return Status();
    });
    if (specs_read_) {
      for (const auto& [name, json] : texts) std::ignore = copy_spec(folder_, name, json);
      return texts;
    }
    SpecTexts copies = spec_copies(folder_);
    if (copies.empty()) return std::unexpected(specs_read_.error());
    log::error("{}; until then no table can be made", specs_read_.error().message);
    texts.merge(copies);
    return texts;
  }

  const std::filesystem::path folder_;
  const bool sync_;
  tables::GroupCommit<Write> writes_;
  std::mutex mutex_;
  std::optional<FolderLock> folder_lock_;
  std::unique_ptr<Database> database_;
  Status specs_read_;
};

}  // namespace

std::unique_ptr<tables::Journal> make_disk_journal(std::filesystem::path folder, bool sync) {
  return std::make_unique<DiskJournal>(std::move(folder), sync);
}

}  // namespace weir::storage
