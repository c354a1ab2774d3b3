weir_layer(sequence PUBLIC weir_model)
