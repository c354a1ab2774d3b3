weir_layer(launch
  PUBLIC weir_results
  PRIVATE yaml-cpp::yaml-cpp)
