#include "weir/tables/storage/open.h"

#include "weir/tables/memory_store.h"

namespace weir::storage {

Result<std::shared_ptr<tables::Tables>> open_tables(const StorageOptions& options) {
  const std::filesystem::path snapshots = options.data_dir / "snapshots";
  if (options.valkey) {
    WEIR_LET(auto store, open_valkey_store(options));
    return std::make_shared<tables::Tables>(std::move(store), snapshots);
  }
  // Each writer holds a thread while it waits, and only those that do can share a sync.
  constexpr std::size_t kWriters = 64;
  auto journal = make_disk_journal(options.data_dir / "tables", options.sync);
  return std::make_shared<tables::Tables>(
      tables::make_memory_store(std::move(journal), options.max_bytes), snapshots, kWriters);
}

}  // namespace weir::storage
