add_executable(bare_runtime bare_runtime.cc)
target_link_libraries(bare_runtime PRIVATE onnxruntime::onnxruntime)
