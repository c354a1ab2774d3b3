find_package(gRPC CONFIG REQUIRED)
weir_layer(load
  PUBLIC weir_repository weir_results weir_tensor
  PRIVATE Boost::headers OpenSSL::SSL gRPC::grpc++ simdjson::simdjson weir_files weir_http
          weir_proto yaml-cpp::yaml-cpp)
# Without it, gRPC's headers call into a debug build of Abseil.
target_compile_definitions(weir_load PRIVATE NDEBUG)
# The transports share no heavy header with each other, or with the rest.
set_target_properties(weir_load PROPERTIES UNITY_BUILD_MODE GROUP)
file(GLOB sources *.cc)
set_source_files_properties(${sources} PROPERTIES UNITY_GROUP core)
set_source_files_properties(grpc_codec.cc grpc_transport.cc PROPERTIES UNITY_GROUP grpc)
set_source_files_properties(http_link.cc http_transport.cc PROPERTIES UNITY_GROUP http)
