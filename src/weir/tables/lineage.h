#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>

#include "weir/base/error.h"
#include "weir/tables/row_map.h"
#include "weir/tables/table.h"

namespace weir::tables {

// The name of the table's latest snapshot in a folder.
Result<std::string> newest_snapshot(const Table& table, const std::filesystem::path& folder);

// The digest of each row that loading a snapshot, after those that it follows, would leave.
class Lineage {
 public:
  static Result<Lineage> read(const std::filesystem::path& folder, std::string name,
                              const Spec& spec);

  [[nodiscard]] std::uint64_t fingerprint() const { return fingerprint_; }
  [[nodiscard]] std::size_t size() const { return digests_.size(); }
  [[nodiscard]] Key last_key() const { return digests_.key_at(size() - 1); }

  // Removes the key, and gives its digest if it had one. The fingerprint stays.
  std::optional<std::uint64_t> take(Key key);

 private:
  Status put(Key key, std::span<const float> row);

  RowMap digests_{sizeof(std::uint64_t) / sizeof(float)};
  std::uint64_t fingerprint_ = 0;
};

}  // namespace weir::tables
