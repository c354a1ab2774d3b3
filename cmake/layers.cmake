# weir_layer(<name> SOURCES ... [PUBLIC ...] [PRIVATE ...] [TESTS ...])
#
# Declares the library weir_<name> for one folder of src/weir, and the program that runs the unit
# tests beside its sources.
function(weir_layer name)
  cmake_parse_arguments(LAYER "" "" "SOURCES;PUBLIC;PRIVATE;TESTS" ${ARGN})
  add_library(weir_${name} STATIC ${LAYER_SOURCES})
  target_include_directories(weir_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(weir_${name} PUBLIC ${LAYER_PUBLIC} PRIVATE ${LAYER_PRIVATE})
  if(NOT LAYER_TESTS)
    return()
  endif()

  add_executable(${name}_test EXCLUDE_FROM_ALL ${LAYER_TESTS})
  target_link_libraries(${name}_test PRIVATE weir_${name} ${LAYER_PRIVATE} GTest::gmock_main)
  # Tests run for milliseconds and compile for seconds.
  target_compile_options(${name}_test PRIVATE -O0)
  set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_dependencies(unit_tests ${name}_test)
  add_test(NAME ${name} COMMAND ${name}_test)
  set_tests_properties(${name} PROPERTIES TIMEOUT 300)
endfunction()

add_custom_target(unit_tests)
