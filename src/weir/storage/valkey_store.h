#pragma once

#include <memory>

#include "weir/base/error.h"
#include "weir/params/store.h"
#include "weir/storage/open.h"

namespace weir::storage {

// Tables in the Valkey Cluster at `options.valkey`, shared with every replica that opens it.
// docs/valkey.md has the guarantees. Blocks, and fails unless a node answers.
Result<std::unique_ptr<params::Store>> open_valkey_store(const StorageOptions& options);

}  // namespace weir::storage
