weir_layer(hub
  PUBLIC weir_base
  PRIVATE CURL::libcurl OpenSSL::Crypto nlohmann_json::nlohmann_json)
