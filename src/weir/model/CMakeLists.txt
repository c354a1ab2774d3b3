weir_layer(model PUBLIC weir_params weir_probe weir_text)
