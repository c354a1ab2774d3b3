find_package(hiredis REQUIRED)
find_package(RocksDB CONFIG REQUIRED)

weir_layer(storage
  PUBLIC weir_tables
  PRIVATE RocksDB::rocksdb-shared hiredis::hiredis absl::crc32c absl::flat_hash_map OpenSSL::Crypto)
