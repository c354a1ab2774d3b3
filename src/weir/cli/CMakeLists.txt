file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(weir ${sources})
target_link_libraries(weir PRIVATE
  weir_compare weir_files weir_training weir_load weir_frontend weir_storage CLI11::CLI11
  CURL::libcurl nlohmann_json::nlohmann_json)
add_dependencies(weir weir_onnxruntime weir_runner_program)
