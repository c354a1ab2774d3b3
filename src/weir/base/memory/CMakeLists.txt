weir_layer(memory PUBLIC weir_base)
