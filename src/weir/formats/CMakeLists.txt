weir_layer(formats
  PUBLIC weir_numeric
  PRIVATE nlohmann_json::nlohmann_json ZLIB::ZLIB)
