# The other backends are built by build.py, against runtimes that the user has installed.
add_subdirectory(onnxruntime)

# As in the packages, so that the command for a missing backend is the same.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/weir)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_BINARY_DIR}/share/weir/backends SYMBOLIC)

# The arithmetic of the GPU's statistics needs neither a GPU nor PyTorch.
add_executable(tally_test EXCLUDE_FROM_ALL torch/tally_test.cc)
target_link_libraries(tally_test PRIVATE weir_abi GTest::gtest_main)
set_target_properties(tally_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
add_dependencies(unit_tests tally_test)
add_test(NAME tally COMMAND tally_test)
