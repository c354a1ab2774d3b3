weir_layer(probe
  PUBLIC weir_check weir_dump
  PRIVATE weir_compare nlohmann_json::nlohmann_json)
