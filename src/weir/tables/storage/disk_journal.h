#pragma once

#include <filesystem>
#include <memory>

#include "weir/tables/journal.h"

namespace weir::storage {

// Tables in a RocksDB database; see disk_layout.h. Writers who wait together share one write.
std::unique_ptr<tables::Journal> make_disk_journal(std::filesystem::path folder, bool sync);

}  // namespace weir::storage
