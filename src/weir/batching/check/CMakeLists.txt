weir_layer(check PUBLIC weir_execute)
