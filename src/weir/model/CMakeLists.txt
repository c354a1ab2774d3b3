weir_layer(model PUBLIC weir_tables weir_probe weir_text PRIVATE weir_triton weir_proto nlohmann_json::nlohmann_json ZLIB::ZLIB)
