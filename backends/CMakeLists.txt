# The other backends are built by build.py, against runtimes that the user has installed.
add_subdirectory(onnxruntime)

# As in the packages, so that the command for a missing backend is the same.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/weir)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_BINARY_DIR}/share/weir/backends SYMBOLIC)

# The arithmetic of the GPU's statistics needs neither a GPU nor PyTorch.
weir_test(tally SOURCES torch/tally_test.cc LIBRARIES weir_abi)
