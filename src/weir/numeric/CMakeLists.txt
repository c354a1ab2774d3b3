find_package(hwy REQUIRED)

weir_layer(numeric
  SOURCES array.cc decode.cc distribution.cc narrow.cc summary.cc tally.cc
  PUBLIC weir_base weir_tensor
  PRIVATE hwy::hwy Threads::Threads
  TESTS array_test.cc distribution_test.cc summary_test.cc)
