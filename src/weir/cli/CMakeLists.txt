add_executable(weir
  check.cc compare.cc inspect.cc inspect_report.cc main.cc probe.cc serve.cc serve_flags.cc)
target_link_libraries(weir PRIVATE
  weir_compare weir_formats weir_http weir_service CLI11::CLI11 nlohmann_json::nlohmann_json)
add_dependencies(weir weir_onnxruntime)
