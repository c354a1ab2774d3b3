#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "weir/tables/journal.h"
#include "weir/tables/snapshot_file.h"

namespace weir::tables {

// A change that is too large to be worked out in memory. It is a snapshot of the rows as they are
// to become, in order of key. The change has happened once that file exists, and is then copied
// into the table and its journal piece by piece, again after a crash if need be. Thread-safe.
class PendingChange {
 public:
  static Result<PendingChange> read(const std::filesystem::path& path);

  // The row that it gives a key, empty for a deletion, unless it leaves that key alone.
  [[nodiscard]] std::optional<std::span<const float>> find(Key key) const;

  Status for_each_piece(const std::function<Status(const Changes&)>& take) const;

 private:
  struct Block {
    Key first;
    std::size_t offset;
  };

  explicit PendingChange(SnapshotFile file) : file_(std::move(file)) {}

  SnapshotFile file_;
  std::vector<Block> blocks_;
};

}  // namespace weir::tables
