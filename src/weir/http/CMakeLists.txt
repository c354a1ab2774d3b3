weir_layer(http
  PUBLIC weir_service weir_viewer
  PRIVATE Boost::headers OpenSSL::SSL ZLIB::ZLIB nlohmann_json::nlohmann_json
          weir_formats weir_proto weir_results simdjson::simdjson)
