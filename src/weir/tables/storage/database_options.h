#pragma once

#include <rocksdb/memtablerep.h>
#include <rocksdb/options.h>

#include <cstddef>
#include <memory>

namespace weir::storage {

inline constexpr std::size_t kWriteBufferBytes = 16U << 20U;

// For a database that is written all day and read once.
rocksdb::Options database_options();

// Makes memtables that only append, and sort when they are read. RocksDB's own VectorRep does too,
// but follows two pointers for each comparison, which was over a quarter of the work of a push.
// Keys must be in bytewise order, and written by one thread at a time.
std::shared_ptr<rocksdb::MemTableRepFactory> write_buffer_factory();

}  // namespace weir::storage
