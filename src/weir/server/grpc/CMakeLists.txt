find_package(gRPC CONFIG REQUIRED)
weir_layer(grpc PUBLIC weir_server PRIVATE absl::log_globals gRPC::grpc++ weir_proto)
# Without it, Abseil's headers call functions that its prebuilt library leaves out.
target_compile_definitions(weir_grpc PRIVATE NDEBUG)
