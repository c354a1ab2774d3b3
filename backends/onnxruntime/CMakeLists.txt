find_package(ONNX REQUIRED)

# The headers are conda-forge's, and older than the library, whose C interface only grows.
find_path(ONNXRUNTIME_HEADERS onnxruntime_cxx_api.h REQUIRED
          PATH_SUFFIXES onnxruntime onnxruntime/core/session)
list(GET CMAKE_PREFIX_PATH 0 prefix)
file(GLOB library ${prefix}/lib/python3.*/site-packages/onnxruntime/capi/libonnxruntime.so.*)
if(NOT library)
  message(FATAL_ERROR "ONNX Runtime's wheel, which environment.yml lists, is not in ${prefix}")
endif()
list(GET library 0 library)
set(ONNXRUNTIME_LIBRARY ${PROJECT_BINARY_DIR}/lib/weir/libonnxruntime-weir.so CACHE INTERNAL "")
configure_file(${library} ${ONNXRUNTIME_LIBRARY} COPYONLY)

set(divide_trap divide_trap_none.cc)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  set(divide_trap divide_trap_x86_64.cc)
endif()

add_library(weir_onnxruntime MODULE
  adapt.cc allocator.cc defaults.cc describe.cc ${divide_trap} failure.cc library.cc model_file.cc
  plugin.cc providers.cc session.cc tap_graph.cc tap_operator.cc twin.cc worker.cc)
target_include_directories(weir_onnxruntime SYSTEM PRIVATE ${ONNXRUNTIME_HEADERS})
target_compile_definitions(weir_onnxruntime PRIVATE ORT_API_MANUAL_INIT)
target_link_libraries(weir_onnxruntime PRIVATE
  weir_abi ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf
  nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
set_target_properties(weir_onnxruntime PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/weir)
