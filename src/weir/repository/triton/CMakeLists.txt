weir_layer(triton
  PUBLIC weir_model
  PRIVATE nlohmann_json::nlohmann_json weir_proto)
