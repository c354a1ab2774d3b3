#pragma once

#include <rocksdb/db.h>
#include <rocksdb/write_batch.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "weir/base/error.h"
#include "weir/tables/storage/recent_changes.h"

namespace weir::storage {

// RocksDB, which is opened by the first call. After a write fails, as on a full disk, the next call
// reopens it. Not thread-safe.
class Database {
 public:
  using Visit = std::function<Status(std::string_view key, std::string_view value)>;
  enum class Order : std::uint8_t { rising, falling };

  Database(std::filesystem::path folder, bool sync) : folder_(std::move(folder)), sync_(sync) {}
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  ~Database();

  // All or nothing. Once it succeeds the batch survives the process, or with `sync` the machine.
  // `tables` are those that it changes.
  Status write(rocksdb::WriteBatch& batch, const TableNames& tables);

  Status sync();  // So that all that has been written survives the machine.

  // Deletes every key of a table, for good whatever `sync` is, and frees room if the disk is short
  // of it. A failure may have deleted some.
  Status erase(const std::string& table);

  // Gives each key without the prefix. It stops at the first that can't be read.
  Status scan(std::string_view prefix, const Visit& visit, Order order = Order::rising);

  // Fails if a later release wrote it.
  Status check_version();

 private:
  Status open();
  Status write_or_reopen(rocksdb::WriteBatch& batch, const TableNames& tables, bool sync);
  Status try_write(rocksdb::WriteBatch& batch, const TableNames& tables, bool sync);
  [[nodiscard]] Status checked(const rocksdb::Status& status) const;

  std::filesystem::path folder_;
  bool sync_;
  std::unique_ptr<rocksdb::DB> db_;
  bool failed_ = false;
  bool written_ = false;
  bool making_room_ = false;
  bool compacting_ = true;
  RecentChanges recent_;
  rocksdb::WriteBatch retraction_;  // A write that failed may have reached the log all the same.
};

}  // namespace weir::storage
