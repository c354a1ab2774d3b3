weir_layer(tensor PUBLIC weir_base)
