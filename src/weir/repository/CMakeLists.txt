weir_layer(repository
  PUBLIC weir_model
  PRIVATE weir_hub weir_proto yaml-cpp::yaml-cpp)
target_compile_definitions(repository_test PRIVATE FORMATS_FOLDER="${PROJECT_SOURCE_DIR}/tests/formats")
