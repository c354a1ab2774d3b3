#include "weir/tables/storage/database_options.h"

#include <rocksdb/cache.h>
#include <rocksdb/env.h>
#include <rocksdb/flush_block_policy.h>
#include <rocksdb/table.h>

#include <cstdarg>

#include "weir/tables/storage/disk_layout.h"

namespace weir::storage {
namespace {

constexpr std::size_t kMiB = 1U << 20U;

// Failures reach the caller. RocksDB's own log file would be one more thing to fill the disk.
class SilentLogger final : public rocksdb::Logger {
 public:
  using Logger::Logv;
  void Logv(const char*, va_list) override {}
};

// A block is lost whole if a byte of it is damaged, so no two tables share one.
class OneTableABlock final : public rocksdb::FlushBlockPolicy {
 public:
  bool Update(const rocksdb::Slice& key, const rocksdb::Slice& value) override {
    constexpr std::string_view kPrefix = kTablePrefix;
    std::string_view owner = key.ToStringView();
    if (owner.starts_with(kPrefix)) owner = owner.substr(0, owner.find('/', kPrefix.size()));
    const bool cut = bytes_ > 0 && (owner != owner_ || bytes_ >= kMiB / 16);
    if (cut || bytes_ == 0) owner_ = owner;
    bytes_ = (cut ? 0 : bytes_) + key.size() + value.size();
    return cut;
  }

 private:
  std::string owner_;
  std::size_t bytes_ = 0;
};

class OneTableABlockFactory final : public rocksdb::FlushBlockPolicyFactory {
 public:
  [[nodiscard]] const char* Name() const override { return "OneTableABlock"; }
  [[nodiscard]] rocksdb::FlushBlockPolicy* NewFlushBlockPolicy(
      const rocksdb::BlockBasedTableOptions&, const rocksdb::BlockBuilder&) const override {
    return new OneTableABlock();
  }
};

}  // namespace

rocksdb::Options database_options() {
  rocksdb::Options options;
  options.info_log = std::make_shared<SilentLogger>();
  options.stats_dump_period_sec = 0;
  options.stats_persist_period_sec = 0;
  options.allow_fallocate = false;
  options.max_bgerror_resume_count = 0;
  options.max_open_files = 256;
  options.wal_recovery_mode = rocksdb::WALRecoveryMode::kAbsoluteConsistency;  // See recover_logs.

  // Nothing is looked up, so rows are sorted only when they are flushed, and nothing is cached.
  options.memtable_factory = write_buffer_factory();
  options.allow_concurrent_memtable_write = false;
  options.write_buffer_size = kWriteBufferBytes;
  options.compression = rocksdb::kNoCompression;
  // Random keys make each compaction rewrite a whole level, so let many flushes share one.
  options.level0_file_num_compaction_trigger = 32;
  options.level0_slowdown_writes_trigger = 64;
  options.level0_stop_writes_trigger = 96;
  options.max_bytes_for_level_base = 1024 * kMiB;
  rocksdb::BlockBasedTableOptions blocks;
  blocks.block_cache = rocksdb::NewLRUCache(kMiB);
  blocks.flush_block_policy_factory = std::make_shared<OneTableABlockFactory>();
  // With this index, reading one table opens no block of its neighbours.
  blocks.index_type = rocksdb::BlockBasedTableOptions::kBinarySearchWithFirstKey;
  blocks.index_shortening = rocksdb::BlockBasedTableOptions::IndexShorteningMode::kNoShortening;
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(blocks));
  return options;
}

}  // namespace weir::storage
