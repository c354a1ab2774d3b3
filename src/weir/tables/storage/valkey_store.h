#pragma once

#include <memory>

#include "weir/base/error.h"
#include "weir/tables/storage/open.h"
#include "weir/tables/store.h"

namespace weir::storage {

// Tables in the Valkey Cluster at `options.valkey`, shared with every replica that opens it.
// docs/reference/valkey.md has the guarantees. Blocks, and fails unless a node answers.
Result<std::unique_ptr<tables::Store>> open_valkey_store(const StorageOptions& options);

}  // namespace weir::storage
