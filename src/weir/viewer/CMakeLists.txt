weir_layer(viewer
  PUBLIC weir_compare
  PRIVATE weir_formats nlohmann_json::nlohmann_json)
