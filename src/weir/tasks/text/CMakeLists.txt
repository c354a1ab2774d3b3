weir_layer(text
  PUBLIC weir_tasks
  PRIVATE hwy::hwy nlohmann_json::nlohmann_json weir_files weir_tokenizers)
# Highway includes it again for each instruction set.
set_source_files_properties(rows.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
