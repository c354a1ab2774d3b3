file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(weir ${sources})
target_link_libraries(weir PRIVATE
  weir_compare weir_formats weir_http weir_service CLI11::CLI11 nlohmann_json::nlohmann_json)
add_dependencies(weir weir_onnxruntime)
