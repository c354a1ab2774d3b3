#pragma once

#include <filesystem>
#include <utility>

#include "weir/base/error.h"

namespace weir::storage {

// Keeps other processes out of the tables' folder. RocksDB's own lock would lapse whenever the
// database is reopened, and another process could then change it under the rows in memory.
class FolderLock {
 public:
  // Never waits.
  static Result<FolderLock> take(const std::filesystem::path& folder);

  FolderLock(FolderLock&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  ~FolderLock();

 private:
  explicit FolderLock(int descriptor) : descriptor_(descriptor) {}

  int descriptor_;
};

}  // namespace weir::storage
