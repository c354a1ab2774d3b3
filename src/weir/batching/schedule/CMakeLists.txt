weir_layer(schedule PUBLIC weir_base)
