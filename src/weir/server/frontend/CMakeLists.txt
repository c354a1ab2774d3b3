weir_layer(frontend PUBLIC weir_grpc weir_http PRIVATE weir_tracing)
