weir_layer(service
  PUBLIC weir_repository
  PRIVATE OpenSSL::Crypto nlohmann_json::nlohmann_json prometheus-cpp::core weir_proto rt)
target_compile_definitions(weir_service PRIVATE WEIR_VERSION="${PROJECT_VERSION}")
