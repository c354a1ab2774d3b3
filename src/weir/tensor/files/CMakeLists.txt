weir_layer(files
  PUBLIC weir_statistics
  PRIVATE nlohmann_json::nlohmann_json ZLIB::ZLIB)
