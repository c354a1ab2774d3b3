weir_layer(viewer
  PUBLIC weir_compare
  PRIVATE weir_files nlohmann_json::nlohmann_json)
