find_package(ONNX REQUIRED)
find_package(onnxruntime REQUIRED GLOBAL)

# conda-forge keeps the headers deeper than the package's own configuration says.
find_path(ONNXRUNTIME_HEADERS onnxruntime_cxx_api.h REQUIRED
          PATH_SUFFIXES onnxruntime onnxruntime/core/session)
target_include_directories(onnxruntime::onnxruntime INTERFACE ${ONNXRUNTIME_HEADERS})

set(divide_trap divide_trap_none.cc)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  set(divide_trap divide_trap_x86_64.cc)
endif()

add_library(weir_onnxruntime MODULE
  defaults.cc describe.cc ${divide_trap} failure.cc model_file.cc plugin.cc providers.cc session.cc
  tap_graph.cc tap_operator.cc twin.cc worker.cc)
target_compile_definitions(weir_onnxruntime PRIVATE ORT_API_MANUAL_INIT)
target_link_libraries(weir_onnxruntime PRIVATE
  weir_abi onnxruntime::onnxruntime ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf
  nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
set_target_properties(weir_onnxruntime PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/weir)
