add_executable(weir check.cc main.cc serve.cc)
target_link_libraries(weir PRIVATE weir_http weir_service CLI11::CLI11)
add_dependencies(weir weir_onnxruntime)
