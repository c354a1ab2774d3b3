# Its CMake package insists on tools and libraries that Weir has no use for.
find_library(ZIP_LIBRARY zip REQUIRED)

weir_layer(files
  PUBLIC weir_statistics
  PRIVATE nlohmann_json::nlohmann_json ${ZIP_LIBRARY} ZLIB::ZLIB)
