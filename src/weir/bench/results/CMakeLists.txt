weir_layer(results
  PUBLIC weir_base
  PRIVATE nlohmann_json::nlohmann_json)
target_compile_definitions(weir_results PRIVATE WEIR_VERSION="${PROJECT_VERSION}")
target_compile_definitions(results_test PRIVATE FORMATS_FOLDER="${PROJECT_SOURCE_DIR}/tests/formats")
