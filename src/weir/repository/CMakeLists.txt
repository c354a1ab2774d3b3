weir_layer(repository
  PUBLIC weir_ensemble weir_image weir_script weir_sequence weir_triton
  PRIVATE weir_hub weir_runner yaml-cpp::yaml-cpp)
target_include_directories(weir_repository SYSTEM PRIVATE ${XXHASH_HEADERS})
target_compile_definitions(repository_test PRIVATE FORMATS_FOLDER="${PROJECT_SOURCE_DIR}/tests/formats")
