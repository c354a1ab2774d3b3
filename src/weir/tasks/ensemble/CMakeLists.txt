weir_layer(ensemble PUBLIC weir_model)
