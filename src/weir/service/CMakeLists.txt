weir_layer(service
  PUBLIC weir_repository
  PRIVATE nlohmann_json::nlohmann_json)
target_compile_definitions(weir_service PRIVATE WEIR_VERSION="${PROJECT_VERSION}")
