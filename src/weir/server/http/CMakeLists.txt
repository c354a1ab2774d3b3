weir_layer(http
  PUBLIC weir_server weir_viewer
  PRIVATE Boost::headers OpenSSL::SSL ZLIB::ZLIB nlohmann_json::nlohmann_json
          weir_files weir_proto simdjson::simdjson)
