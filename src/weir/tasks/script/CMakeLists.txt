weir_layer(script
  PUBLIC weir_model
  PRIVATE weir_runner nlohmann_json::nlohmann_json)
