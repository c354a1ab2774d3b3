weir_layer(http
  PUBLIC weir_service
  PRIVATE Boost::headers OpenSSL::SSL ZLIB::ZLIB nlohmann_json::nlohmann_json weir_proto simdjson::simdjson)
