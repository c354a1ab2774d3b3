weir_layer(tasks PUBLIC weir_model)
