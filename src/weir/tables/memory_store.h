#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "weir/tables/journal.h"
#include "weir/tables/store.h"

namespace weir::tables {

// The embedded store: every row is in memory, and every change goes to `journal` first. The journal
// is opened, and its tables read, when one is first asked for.
std::unique_ptr<Store> make_memory_store(std::unique_ptr<Journal> journal,
                                         std::optional<std::uint64_t> max_bytes);

}  // namespace weir::tables
