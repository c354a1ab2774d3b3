weir_layer(runner PUBLIC weir_backend Boost::headers)

if(NOT WEIR_SANITIZE)  # The sanitizers replace malloc too.
  file(GLOB sources CONFIGURE_DEPENDS program/*.cc)
  add_executable(weir_runner_program ${sources})
  target_link_libraries(weir_runner_program PRIVATE weir_runner)
  set_target_properties(weir_runner_program PROPERTIES
    OUTPUT_NAME weir-runner RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/weir)
endif()
