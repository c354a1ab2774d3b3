# weir_test(NAME SOURCES ... LIBRARIES ...) adds the program NAME_test to the unit tests.
function(weir_test name)
  cmake_parse_arguments(TEST "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name}_test EXCLUDE_FROM_ALL ${TEST_SOURCES})
  target_link_libraries(${name}_test PRIVATE ${TEST_LIBRARIES} GTest::gmock_main)
  # Tests run for milliseconds and compile for seconds.
  target_compile_options(${name}_test PRIVATE -O0)
  set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_dependencies(unit_tests ${name}_test)
  add_test(NAME ${name} COMMAND ${name}_test)
  set_tests_properties(${name} PROPERTIES TIMEOUT 300)  # Only so that a hang ends.
  # Protobuf's headers mark a list's spare room, and its prebuilt library fills that unannounced.
  set_tests_properties(${name} PROPERTIES ENVIRONMENT ASAN_OPTIONS=detect_container_overflow=0)
endfunction()

# weir_layer(NAME [PUBLIC ...] [PRIVATE ...])
#
# One folder of src/weir becomes the library weir_NAME, and its *_test.cc the program NAME_test.
function(weir_layer name)
  cmake_parse_arguments(LAYER "" "" "PUBLIC;PRIVATE" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS *.cc)
  set(tests ${sources})
  list(FILTER tests INCLUDE REGEX "_test\\.cc$")
  list(FILTER sources EXCLUDE REGEX "_test\\.cc$")

  add_library(weir_${name} STATIC ${sources})
  target_include_directories(weir_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(weir_${name} PUBLIC ${LAYER_PUBLIC} PRIVATE ${LAYER_PRIVATE})
  if(tests)
    weir_test(${name} SOURCES ${tests} LIBRARIES weir_${name} ${LAYER_PRIVATE})
  endif()
endfunction()

add_custom_target(unit_tests)
