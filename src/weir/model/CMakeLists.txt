weir_layer(model
  PUBLIC weir_probe weir_tables
  PRIVATE nlohmann_json::nlohmann_json ZLIB::ZLIB)
