add_executable(bare_runtime bare_runtime.cc)
target_include_directories(bare_runtime SYSTEM PRIVATE ${ONNXRUNTIME_HEADERS})
target_compile_definitions(bare_runtime PRIVATE ORT_API_MANUAL_INIT LIBRARY="${ONNXRUNTIME_LIBRARY}")
target_link_libraries(bare_runtime PRIVATE ${CMAKE_DL_LIBS})

add_executable(statistics_benchmark statistics.cc)
target_include_directories(statistics_benchmark PRIVATE .)  # Highway includes the source again.
target_link_libraries(statistics_benchmark PRIVATE weir_statistics hwy::hwy nlohmann_json::nlohmann_json)

add_executable(merge_benchmark merge.cc)
target_link_libraries(merge_benchmark PRIVATE weir_tables)

add_executable(multiply_add multiply_add.cc)
