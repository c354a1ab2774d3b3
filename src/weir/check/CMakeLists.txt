weir_layer(check PUBLIC weir_batch)
