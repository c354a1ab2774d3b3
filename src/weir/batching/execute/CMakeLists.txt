weir_layer(execute PUBLIC weir_backend weir_schedule)
