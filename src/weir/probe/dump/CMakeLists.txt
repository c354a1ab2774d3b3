find_path(XXHASH_HEADERS xxhash.h REQUIRED)

weir_layer(dump
  PUBLIC weir_backend weir_files
  PRIVATE nlohmann_json::nlohmann_json)
target_include_directories(weir_dump SYSTEM PRIVATE ${XXHASH_HEADERS})
