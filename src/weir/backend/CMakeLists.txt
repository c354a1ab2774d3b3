weir_layer(backend
  PUBLIC weir_memory weir_statistics weir_tensor
  PRIVATE weir_abi ${CMAKE_DL_LIBS})

# Backends in plain C, which also show that the header is.
foreach(name doubler pretender)
  add_library(weir_${name} MODULE EXCLUDE_FROM_ALL ${name}_test_backend.c)
  target_link_libraries(weir_${name} PRIVATE weir_abi Threads::Threads)
  add_dependencies(backend_test weir_${name})
endforeach()
target_compile_definitions(backend_test PRIVATE DOUBLER_FOLDER="$<TARGET_FILE_DIR:weir_doubler>")
