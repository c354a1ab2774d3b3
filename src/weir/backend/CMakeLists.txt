weir_layer(backend
  PUBLIC weir_numeric weir_tensor
  PRIVATE weir_abi ${CMAKE_DL_LIBS})

# A backend in plain C, which also shows that the header is.
add_library(weir_doubler MODULE EXCLUDE_FROM_ALL doubler_test_backend.c)
target_link_libraries(weir_doubler PRIVATE weir_abi Threads::Threads)
add_dependencies(backend_test weir_doubler)
target_compile_definitions(backend_test PRIVATE DOUBLER_FOLDER="$<TARGET_FILE_DIR:weir_doubler>")
