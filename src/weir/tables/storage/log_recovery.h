#pragma once

#include <cstdint>
#include <filesystem>

#include "weir/base/error.h"

namespace weir::storage {

// Leaves only whole records in the logs of a database that is not open.
//
// A record is written only once the one before it is on the disk. So if the last is unreadable it
// was never acknowledged, and is cut off. If any other is, the tables that it changed are marked as
// damaged, and a copy of the logs is kept. Fails if the manifest is damaged, or there is no log.
Status recover_logs(const std::filesystem::path& folder);

// Notes that the first `bytes` of a log are on the disk, so that their loss can't pass for a write
// that was cut off.
Status note_closed(const std::filesystem::path& log, std::uint64_t bytes);

}  // namespace weir::storage
