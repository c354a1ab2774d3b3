weir_layer(model PUBLIC weir_params weir_probe weir_text PRIVATE nlohmann_json::nlohmann_json ZLIB::ZLIB)
