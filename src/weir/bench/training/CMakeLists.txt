weir_layer(training
  PUBLIC weir_results
  PRIVATE yaml-cpp::yaml-cpp)
