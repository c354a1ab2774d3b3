#pragma once

#include <rocksdb/options.h>

#include <cstddef>

namespace weir::storage {

inline constexpr std::size_t kWriteBufferBytes = 16U << 20U;

// For a database that is written all day and read once.
rocksdb::Options database_options();

}  // namespace weir::storage
