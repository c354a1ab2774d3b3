find_package(gRPC CONFIG REQUIRED)
weir_layer(loadgen
  PUBLIC weir_repository weir_results weir_tensor
  PRIVATE Boost::headers OpenSSL::SSL gRPC::grpc++ simdjson::simdjson weir_formats weir_http
          weir_proto yaml-cpp::yaml-cpp)
# Without it, gRPC's headers call into a debug build of Abseil.
target_compile_definitions(weir_loadgen PRIVATE NDEBUG)
# The transports share no heavy header with each other, or with the rest.
set_target_properties(weir_loadgen PROPERTIES UNITY_BUILD_MODE GROUP)
file(GLOB sources *.cc)
set_source_files_properties(${sources} PROPERTIES UNITY_GROUP core)
set_source_files_properties(grpc_codec.cc grpc_transport.cc PROPERTIES UNITY_GROUP grpc)
set_source_files_properties(http_link.cc http_transport.cc PROPERTIES UNITY_GROUP http)
