weir_layer(ensemble
  PUBLIC weir_triton
  PRIVATE weir_proto)
