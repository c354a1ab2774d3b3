#pragma once

#include <rocksdb/db.h>
#include <rocksdb/write_batch.h>

#include <filesystem>
#include <functional>
#include <memory>
#include <string_view>

#include "weir/base/error.h"

namespace weir::storage {

// RocksDB, set up to be written all day and read once. After a write fails, as on a full disk, the
// next call reopens it. Not thread-safe.
class Database {
 public:
  using Visit = std::function<Status(std::string_view key, std::string_view value)>;

  Database(std::filesystem::path folder, bool sync) : folder_(std::move(folder)), sync_(sync) {}

  // All or nothing. Once it succeeds the batch survives the process, or with `sync` the machine.
  Status write(rocksdb::WriteBatch& batch);

  // In order, giving each key without the prefix.
  Status scan(std::string_view prefix, const Visit& visit);

 private:
  Status open();
  Status try_write(rocksdb::WriteBatch& batch);
  [[nodiscard]] Status checked(const rocksdb::Status& status) const;

  std::filesystem::path folder_;
  bool sync_;
  std::unique_ptr<rocksdb::DB> db_;
  bool failed_ = false;
  rocksdb::WriteBatch retraction_;  // A write that failed may have reached the log all the same.
};

}  // namespace weir::storage
