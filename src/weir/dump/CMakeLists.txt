find_path(XXHASH_HEADERS xxhash.h REQUIRED)

weir_layer(dump
  SOURCES folder.cc names.cc outline.cc writer.cc
  PUBLIC weir_formats
  PRIVATE nlohmann_json::nlohmann_json
  TESTS writer_test.cc)
target_include_directories(weir_dump SYSTEM PRIVATE ${XXHASH_HEADERS})
