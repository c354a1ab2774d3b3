#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "weir/base/clock.h"
#include "weir/base/error.h"
#include "weir/tables/journal.h"
#include "weir/tables/tables.h"

namespace weir::storage {

struct StorageOptions {
  std::filesystem::path data_dir;  // Holds tables/ and snapshots/.

  // A change is acknowledged only once it is on the disk, or on a replica of Valkey's.
  bool sync = true;

  // The embedded store.
  std::optional<std::uint64_t> max_bytes;  // Of memory, for all tables together.

  // With an address, tables live in Valkey Cluster instead.
  std::optional<std::string> valkey;
  Duration cache_staleness = std::chrono::seconds(1);
};

// Creates and locks nothing until a table is first used.
Result<std::shared_ptr<tables::Tables>> open_tables(const StorageOptions& options);

// Tables in a RocksDB database; see disk_layout.h. Writers who wait together share one write.
std::unique_ptr<tables::Journal> make_disk_journal(std::filesystem::path folder, bool sync);

// Tables in the Valkey Cluster at `options.valkey`, shared with every replica that opens it.
// docs/reference/valkey.md has the guarantees. Blocks, and fails unless a node answers.
Result<std::unique_ptr<tables::Store>> open_valkey_store(const StorageOptions& options);

}  // namespace weir::storage
