weir_layer(serving PUBLIC weir_grpc weir_http)
