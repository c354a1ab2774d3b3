weir_layer(batch PUBLIC weir_backend weir_schedule)
