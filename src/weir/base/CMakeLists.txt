add_subdirectory(shim)

weir_layer(base
  PUBLIC Threads::Threads
  PRIVATE nlohmann_json::nlohmann_json spdlog::spdlog weir_tokenizers)
