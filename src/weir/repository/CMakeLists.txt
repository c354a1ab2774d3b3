weir_layer(repository
  SOURCES discover.cc locate.cc repository.cc settings_file.cc
  PUBLIC weir_model
  PRIVATE weir_hub yaml-cpp::yaml-cpp
  TESTS discover_test.cc settings_file_test.cc)
target_compile_definitions(repository_test PRIVATE FORMATS_FOLDER="${PROJECT_SOURCE_DIR}/tests/formats")
