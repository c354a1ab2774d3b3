find_package(gRPC CONFIG REQUIRED)
weir_layer(grpc PUBLIC weir_service PRIVATE absl::log_globals gRPC::grpc++ weir_proto)
