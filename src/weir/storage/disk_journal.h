#pragma once

#include <filesystem>
#include <memory>

#include "weir/params/journal.h"

// Tables in a RocksDB database. Its keys, in version 1:
//   version         "1"
//   spec/NAME       the spec, as JSON
//   table/NAME/rK   the floats of the row of key K, which is 8 bytes, big-endian
//   table/NAME/cC   the Receipt of client C
// Values are little-endian.
namespace weir::storage {

std::unique_ptr<params::Journal> make_disk_journal(std::filesystem::path folder, bool sync);

}  // namespace weir::storage
