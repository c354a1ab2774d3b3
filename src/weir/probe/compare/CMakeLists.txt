weir_layer(compare
  PUBLIC weir_statistics
  PRIVATE weir_files nlohmann_json::nlohmann_json)
