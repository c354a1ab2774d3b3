find_package(Protobuf CONFIG REQUIRED)
find_package(ONNX REQUIRED)
find_package(onnxruntime REQUIRED GLOBAL)

# conda-forge keeps the headers deeper than the package's own configuration says.
find_path(ONNXRUNTIME_HEADERS onnxruntime_cxx_api.h REQUIRED
          PATH_SUFFIXES onnxruntime onnxruntime/core/session)
target_include_directories(onnxruntime::onnxruntime INTERFACE ${ONNXRUNTIME_HEADERS})

add_library(weir_onnxruntime MODULE describe.cc plugin.cc session.cc worker.cc)
target_link_libraries(weir_onnxruntime PRIVATE
  weir_abi onnxruntime::onnxruntime ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf)
set_target_properties(weir_onnxruntime PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/weir)
