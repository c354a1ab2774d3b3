weir_layer(tables
  PUBLIC weir_files weir_memory
  PRIVATE absl::flat_hash_map hwy::hwy nlohmann_json::nlohmann_json ZLIB::ZLIB)
if(WEIR_SANITIZE)
  # With these, GCC can't compare a function with null at compile time, as Abseil's maps need.
  target_compile_options(weir_tables PRIVATE -fno-sanitize=nonnull-attribute,returns-nonnull-attribute)
endif()
# Highway includes it again for each instruction set.
set_source_files_properties(kernels.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
