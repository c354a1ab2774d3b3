weir_layer(schedule
  SOURCES cost_model.cc fill.cc grouping.cc job.cc queue.cc
  PUBLIC weir_base
  TESTS cost_model_test.cc queue_test.cc)
