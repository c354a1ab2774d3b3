add_subdirectory(shim)

weir_layer(text
  PUBLIC weir_batch
  PRIVATE nlohmann_json::nlohmann_json weir_tokenizers)
