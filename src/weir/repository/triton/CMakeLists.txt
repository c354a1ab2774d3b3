weir_layer(triton
  PUBLIC weir_model weir_proto
  PRIVATE nlohmann_json::nlohmann_json)
