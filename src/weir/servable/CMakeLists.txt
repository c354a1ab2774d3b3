weir_layer(servable
  PUBLIC weir_triton
  PRIVATE weir_proto)
