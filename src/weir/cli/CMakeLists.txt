file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(weir ${sources})
target_link_libraries(weir PRIVATE
  weir_compare weir_formats weir_launch weir_loadgen weir_serving weir_storage CLI11::CLI11
  CURL::libcurl nlohmann_json::nlohmann_json)
add_dependencies(weir weir_onnxruntime)
