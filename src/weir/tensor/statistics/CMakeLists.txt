weir_layer(statistics
  PUBLIC weir_base weir_tensor
  PRIVATE hwy::hwy Threads::Threads)
# Highway includes it again for each instruction set.
set_source_files_properties(tally.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
