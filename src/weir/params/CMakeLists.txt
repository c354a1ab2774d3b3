weir_layer(params PUBLIC weir_formats PRIVATE hwy::hwy nlohmann_json::nlohmann_json)
