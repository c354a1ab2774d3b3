weir_layer(batch
  SOURCES admit.cc contract.cc execute.cc gather.cc jobs.cc samples.cc scatter.cc
  PUBLIC weir_backend weir_schedule
  TESTS admit_test.cc round_trip_test.cc)
