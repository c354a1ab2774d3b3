find_package(ZLIB REQUIRED)

weir_layer(formats
  SOURCES alias.cc bin.cc blocked.cc contents.cc npy.cc safetensors.cc tensor_file.cc zip.cc
  PUBLIC weir_numeric
  PRIVATE nlohmann_json::nlohmann_json ZLIB::ZLIB
  TESTS bin_test.cc blocked_test.cc tensor_file_test.cc)
