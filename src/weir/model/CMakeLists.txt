weir_layer(model PUBLIC weir_probe weir_text)
