#include "weir/storage/open.h"

#include "weir/params/memory_store.h"
#include "weir/storage/disk_journal.h"
#include "weir/storage/valkey_store.h"

namespace weir::storage {

Result<std::shared_ptr<params::Tables>> open_tables(const StorageOptions& options) {
  std::unique_ptr<params::Store> store;
  if (options.valkey) {
    WEIR_LET(store, open_valkey_store(options));
  } else {
    store = params::make_memory_store(make_disk_journal(options.data_dir / "tables", options.sync),
                                      options.max_bytes);
  }
  return std::make_shared<params::Tables>(std::move(store), options.data_dir / "snapshots");
}

}  // namespace weir::storage
