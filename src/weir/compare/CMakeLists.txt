weir_layer(compare
  PUBLIC weir_numeric
  PRIVATE weir_formats nlohmann_json::nlohmann_json)
