add_subdirectory(shim)

weir_layer(text
  PUBLIC weir_batch
  PRIVATE hwy::hwy nlohmann_json::nlohmann_json weir_formats weir_tokenizers)
# Highway includes it again for each instruction set.
set_source_files_properties(rows.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
