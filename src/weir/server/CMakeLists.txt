weir_layer(server
  PUBLIC weir_repository
  PRIVATE OpenSSL::Crypto nlohmann_json::nlohmann_json prometheus-cpp::core weir_proto rt)
target_compile_definitions(weir_server PRIVATE WEIR_VERSION="${PROJECT_VERSION}")
