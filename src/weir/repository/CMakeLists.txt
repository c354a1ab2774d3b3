weir_layer(repository
  PUBLIC weir_ensemble weir_text weir_triton
  PRIVATE weir_hub yaml-cpp::yaml-cpp)
target_compile_definitions(repository_test PRIVATE FORMATS_FOLDER="${PROJECT_SOURCE_DIR}/tests/formats")
