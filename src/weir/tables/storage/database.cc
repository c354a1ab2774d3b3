#include "weir/tables/storage/database.h"

#include <rocksdb/convenience.h>
#include <rocksdb/transaction_log.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "weir/base/log.h"
#include "weir/base/text.h"
#include "weir/tables/storage/database_files.h"
#include "weir/tables/storage/database_options.h"
#include "weir/tables/storage/disk_layout.h"
#include "weir/tables/storage/log_recovery.h"

namespace weir::storage {
namespace {

// With less than this free, RocksDB can't be left to compact in its own time.
constexpr std::uintmax_t kAmpleBytes = 256U << 20U;

// Makes the batch that puts back what another would overwrite.
class Retractor final : public rocksdb::WriteBatch::Handler {
 public:
  Retractor(rocksdb::DB& db, rocksdb::WriteBatch& retraction)
      : at_(db.NewIterator({})), retraction_(retraction) {}

  rocksdb::Status PutCF(std::uint32_t family, const rocksdb::Slice& key,
                        const rocksdb::Slice&) override {
    return DeleteCF(family, key);
  }

  rocksdb::Status DeleteCF(std::uint32_t, const rocksdb::Slice& key) override {
    at_->Seek(key);
    if (!at_->status().ok()) return at_->status();
    const bool present = at_->Valid() && at_->key() == key;
    return present ? retraction_.Put(key, at_->value()) : retraction_.Delete(key);
  }

 private:
  std::unique_ptr<rocksdb::Iterator> at_;
  rocksdb::WriteBatch& retraction_;
};

bool holds_rows(const std::filesystem::path& folder) {
  return std::ranges::any_of(files_in(folder), [](const std::filesystem::path& file) {
    return file.extension() == ".sst" || file.extension() == ".log";
  });
}

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): std::format's strings were checked at compile time.
Database::~Database() {
  std::unique_ptr<rocksdb::WalFile> log;
  if (!written_ || failed_ || !db_->GetCurrentWalFile(&log).ok()) return;
  // A record after the last change tells whose that was, should it be damaged.
  rocksdb::WriteBatch nothing;
  if (!try_write(nothing, {}, true)) return;
  std::ignore = note_closed(folder_.string() + log->PathName(), log->SizeFileBytes());
}

Status Database::checked(const rocksdb::Status& status) const {
  if (status.ok()) return {};
  const std::string cause = status.ToString();
  const auto because = [&](int number) {
    return cause.contains(std::generic_category().message(number));
  };
  if (status.IsNoSpace() || because(EDQUOT) || because(EFBIG)) {
    return fail(Code::exhausted, "the disk is full, so nothing was changed: {}", cause);
  }
  if (status.IsCorruption() || status.IsInvalidArgument() || because(ENOENT)) {
    return damaged_database(folder_, printable(cause));
  }
  return fail(Code::internal, "can't use the tables in {}: {}", folder_.string(), cause);
}

Status Database::open() {
  if (db_ && !failed_) return {};
  db_.reset();
  failed_ = true;
  WEIR_TRY(recover_logs(folder_));
  rocksdb::Options options = database_options();
  // A new database would delete the files of one that has only lost its CURRENT.
  options.create_if_missing = !holds_rows(folder_);
  options.avoid_flush_during_recovery = making_room_;
  options.disable_auto_compactions = !compacting_;
  WEIR_TRY(checked(rocksdb::DB::Open(options, folder_, &db_)));
  if (retraction_.Count() > 0) {
    rocksdb::WriteOptions durably;
    durably.sync = true;
    WEIR_TRY(checked(db_->Write(durably, &retraction_)));
    retraction_ = rocksdb::WriteBatch();
  }
  recent_ = RecentChanges(db_->GetLatestSequenceNumber() + 1);
  failed_ = false;
  return {};
}

Status Database::write(rocksdb::WriteBatch& batch, const TableNames& tables) {
  return write_or_reopen(batch, tables, sync_);
}

Status Database::sync() {
  rocksdb::WriteBatch nothing;
  return write_or_reopen(nothing, {}, true);
}

Status Database::write_or_reopen(rocksdb::WriteBatch& batch, const TableNames& tables, bool sync) {
  // The failure may be left over from a flush, made when the disk had less room than now.
  if (db_ && !failed_ && try_write(batch, tables, sync)) return {};
  return try_write(batch, tables, sync);
}

Status Database::try_write(rocksdb::WriteBatch& batch, const TableNames& tables, bool sync) {
  WEIR_TRY(open());
  batch.PutLogData(recent_.note());
  for (const std::string& table : tables) recent_.add(table, db_->GetLatestSequenceNumber() + 1);
  rocksdb::WriteOptions options;
  options.sync = sync;
  const rocksdb::Status written = db_->Write(options, &batch);
  written_ = true;
  failed_ = !written.ok();
  if (written.IsCorruption()) {
    // A compaction met a damaged block. It would again, and stop the writes of every table.
    log::error("{}; until then its files are not compacted", checked(written).error().message);
    compacting_ = false;
  }
  if (failed_ && !batch.HasDeleteRange()) {
    Retractor retractor(*db_, retraction_);
    batch.Iterate(&retractor).PermitUncheckedError();
  } else if (batch.GetDataSize() > kWriteBufferBytes) {
    // Or it would stay in memory until the next write, which a table that only serves never has.
    rocksdb::FlushOptions soon;
    soon.wait = false;
    soon.allow_write_stall = true;
    db_->Flush(soon).PermitUncheckedError();
  }
  return checked(written);
}

Status Database::erase(const std::string& table) {
  const std::string prefix = prefix_of(table);
  const std::string past = end_of(prefix);
  rocksdb::WriteBatch batch;
  batch.Delete(kSpecPrefix + table);
  batch.Delete(kDamagedPrefix + table);
  batch.DeleteRange(prefix, past);

  std::error_code unknown;
  making_room_ = std::filesystem::space(folder_, unknown).available < kAmpleBytes;
  if (making_room_) release_reserve(folder_);
  const Status erased = write_or_reopen(batch, {table}, true);
  if (erased && making_room_) {
    const rocksdb::Slice begin(prefix);
    const rocksdb::Slice end(past);
    // Files that hold nothing else go first, since compacting the rest takes room.
    rocksdb::DeleteFilesInRange(db_.get(), db_->DefaultColumnFamily(), &begin, &end)
        .PermitUncheckedError();
    db_->CompactRange({}, &begin, &end).PermitUncheckedError();
  }
  if (std::exchange(making_room_, false)) hold_reserve(folder_);
  return erased;
}

Status Database::scan(std::string_view prefix, const Visit& visit, Order order) {
  if (const Status opened = open(); !opened && !db_) {
    // Opening writes, and a server that starts on a full disk should still answer pulls.
    const bool readable = opened.error().code == Code::exhausted &&
                          rocksdb::DB::OpenForReadOnly(database_options(), folder_, &db_).ok();
    if (!readable) return opened;
  }
  const std::string past = end_of(prefix);
  const rocksdb::Slice begin(prefix);
  const rocksdb::Slice end(past);
  rocksdb::ReadOptions options;
  options.iterate_lower_bound = &begin;
  options.iterate_upper_bound = &end;
  const std::unique_ptr<rocksdb::Iterator> at(db_->NewIterator(options));
  const bool rising = order == Order::rising;
  for (rising ? at->SeekToFirst() : at->SeekToLast(); at->Valid();
       rising ? at->Next() : at->Prev()) {
    WEIR_TRY(visit(at->key().ToStringView().substr(prefix.size()), at->value().ToStringView()));
  }
  return checked(at->status());
}

Status Database::check_version() {
  return scan(kVersionKey, [this](std::string_view, std::string_view version) -> Status {
    if (version == kDiskVersion) return {};
    return fail(Code::unsupported, "the tables in {} have version {}, and this Weir reads {}",
                folder_.string(), quote(version), kDiskVersion);
  });
}

}  // namespace weir::storage
