#include "weir/storage/database.h"

#include <rocksdb/cache.h>
#include <rocksdb/env.h>
#include <rocksdb/memtablerep.h>
#include <rocksdb/options.h>
#include <rocksdb/table.h>

#include <cerrno>
#include <cstdarg>
#include <system_error>

namespace weir::storage {
namespace {

constexpr std::size_t kMiB = 1U << 20U;
constexpr std::size_t kWriteBufferBytes = 16 * kMiB;

// Failures reach the caller. RocksDB's own log file would be one more thing to fill the disk.
class SilentLogger final : public rocksdb::Logger {
 public:
  using Logger::Logv;
  void Logv(const char*, va_list) override {}
};

rocksdb::Options database_options() {
  rocksdb::Options options;
  options.create_if_missing = true;
  options.info_log = std::make_shared<SilentLogger>();
  options.stats_dump_period_sec = 0;
  options.stats_persist_period_sec = 0;
  options.allow_fallocate = false;
  options.max_bgerror_resume_count = 0;
  options.max_open_files = 256;

  // A write that was cut off was never acknowledged. Damage elsewhere must not pass in silence.
  options.wal_recovery_mode = rocksdb::WALRecoveryMode::kTolerateCorruptedTailRecords;

  // Nothing is looked up, so rows are sorted only when they are flushed, and nothing is cached.
  options.memtable_factory = std::make_shared<rocksdb::VectorRepFactory>();
  options.allow_concurrent_memtable_write = false;
  options.write_buffer_size = kWriteBufferBytes;
  options.compression = rocksdb::kNoCompression;
  rocksdb::BlockBasedTableOptions blocks;
  blocks.block_size = kMiB / 16;
  blocks.block_cache = rocksdb::NewLRUCache(kMiB);
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(blocks));
  return options;
}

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

  rocksdb::Status DeleteRangeCF(std::uint32_t, const rocksdb::Slice& begin,
                                const rocksdb::Slice& end) override {
    for (at_->Seek(begin); at_->Valid() && at_->key().compare(end) < 0; at_->Next()) {
      if (auto kept = retraction_.Put(at_->key(), at_->value()); !kept.ok()) return kept;
    }
    return at_->status();
  }

 private:
  std::unique_ptr<rocksdb::Iterator> at_;
  rocksdb::WriteBatch& retraction_;
};

}  // namespace

Status Database::checked(const rocksdb::Status& status) const {
  if (status.ok()) return {};
  const std::string cause = status.ToString();
  const auto because = [&](int number) {
    return cause.contains(std::generic_category().message(number));
  };
  if (status.IsNoSpace() || because(EDQUOT) || because(EFBIG)) {
    return fail(Code::exhausted, "the disk is full, so nothing was changed: {}", cause);
  }
  return fail(Code::internal, "can't use the tables in {}: {}", folder_.string(), cause);
}

Status Database::open() {
  if (db_ && !failed_) return {};
  db_.reset();
  failed_ = true;
  WEIR_TRY(checked(rocksdb::DB::Open(database_options(), folder_, &db_)));
  if (retraction_.Count() > 0) {
    rocksdb::WriteOptions durably;
    durably.sync = true;
    WEIR_TRY(checked(db_->Write(durably, &retraction_)));
    retraction_ = rocksdb::WriteBatch();
  }
  failed_ = false;
  return {};
}

Status Database::write(rocksdb::WriteBatch& batch) {
  // The failure may be left over from a flush, made when the disk had less room than now.
  if (db_ && !failed_ && try_write(batch)) return {};
  return try_write(batch);
}

Status Database::try_write(rocksdb::WriteBatch& batch) {
  WEIR_TRY(open());
  rocksdb::WriteOptions options;
  options.sync = sync_;
  const rocksdb::Status written = db_->Write(options, &batch);
  if (!written.ok()) {
    failed_ = true;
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

Status Database::scan(std::string_view prefix, const Visit& visit) {
  if (const Status opened = open(); !opened && !db_) {
    // Opening writes, and a server that starts on a full disk should still answer pulls.
    const bool readable = opened.error().code == Code::exhausted &&
                          rocksdb::DB::OpenForReadOnly(database_options(), folder_, &db_).ok();
    if (!readable) return opened;
  }
  const std::unique_ptr<rocksdb::Iterator> at(db_->NewIterator({}));
  for (at->Seek(prefix); at->Valid() && at->key().starts_with(prefix); at->Next()) {
    WEIR_TRY(visit(at->key().ToStringView().substr(prefix.size()), at->value().ToStringView()));
  }
  return checked(at->status());
}

}  // namespace weir::storage
