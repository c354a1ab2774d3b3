#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "weir/base/error.h"
#include "weir/tables/table.h"

// A delta is the difference from the snapshots before it, which are read to find it. So a store
// keeps no record of what has changed, and there is none to lose.
namespace weir::tables {

std::string_view to_string(SaveMode mode);
Result<SaveMode> parse_save_mode(std::string_view text);

struct SaveOptions {
  SaveMode mode = SaveMode::all;
  // The snapshot in the same folder that a delta follows; by default, the table's newest there.
  std::optional<std::string> since;
};

struct SnapshotSummary {
  SaveMode mode = SaveMode::all;
  std::uint64_t rows = 0;
  std::uint64_t deletions = 0;
  std::uint64_t bytes = 0;
  std::string since;  // Empty unless it is a delta.
};

std::string to_json(const SnapshotSummary& summary);

// The file appears whole or not at all, and never replaces another. Pushes wait meanwhile.
Result<SnapshotSummary> save_snapshot(Table& table, const std::filesystem::path& file,
                                      const SaveOptions& options);

// The spec of the table that was saved. The whole file is checked.
Result<Spec> snapshot_spec(const std::filesystem::path& file);

// Replaces the rows, in one change. A delta is refused unless the table is exactly as the snapshots
// before it left it.
Result<SnapshotSummary> load_snapshot(Table& table, const std::filesystem::path& file);

}  // namespace weir::tables
