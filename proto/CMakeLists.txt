# The messages of every protocol. Each NAME.proto is included as "weir/proto/NAME.pb.h".
file(GLOB definitions CONFIGURE_DEPENDS *.proto)
add_library(weir_proto STATIC)
protobuf_generate(TARGET weir_proto PROTOS ${definitions} IMPORT_DIRS ${CMAKE_CURRENT_SOURCE_DIR}
                  PROTOC_OUT_DIR ${CMAKE_CURRENT_BINARY_DIR}/weir/proto)
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/weir/proto)
target_include_directories(weir_proto SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR}
                           PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/weir/proto)
target_link_libraries(weir_proto PUBLIC protobuf::libprotobuf)
target_compile_options(weir_proto PRIVATE -w)
# Generated files give their private variables the same names.
set_target_properties(weir_proto PROPERTIES UNITY_BUILD OFF)
