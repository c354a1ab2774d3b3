#pragma once

#include <span>

#include "weir/base/error.h"
#include "weir/tables/accessor.h"
#include "weir/tables/storage/valkey_buckets.h"
#include "weir/tables/store.h"

namespace weir::storage::valkey {

// Rows::change() by compare-and-swap. `id` may be null.
//
// Every row is read and edited before any is written, so a refused edit or a node that is already
// down changes nothing. After that each bucket takes its rows and the receipt of `id` together.
// If some buckets do and others don't, the error says how many rows changed.
Result<tables::Outcome> change_rows(Buckets& buckets, const tables::Layout& layout,
                                    std::span<const tables::Key> keys,
                                    const tables::Rows::Edit& edit, const tables::PushId* id);

}  // namespace weir::storage::valkey
