weir_layer(params
  PUBLIC weir_formats
  PRIVATE absl::flat_hash_map hwy::hwy nlohmann_json::nlohmann_json ZLIB::ZLIB)
# Highway includes it again for each instruction set.
set_source_files_properties(kernels.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
