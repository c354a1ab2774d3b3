add_executable(bare_runtime bare_runtime.cc)
target_link_libraries(bare_runtime PRIVATE onnxruntime::onnxruntime)

add_executable(statistics_benchmark statistics.cc)
target_include_directories(statistics_benchmark PRIVATE .)  # Highway includes the source again.
target_link_libraries(statistics_benchmark PRIVATE weir_numeric hwy::hwy nlohmann_json::nlohmann_json)

add_executable(merge_benchmark merge.cc)
target_link_libraries(merge_benchmark PRIVATE weir_params)
