weir_layer(check
  SOURCES agreement.cc audit.cc check.cc flow.cc hints.cc mixing.cc observe.cc propose.cc trial_inputs.cc trials.cc
  PUBLIC weir_batch
  TESTS audit_test.cc check_test.cc mixing_test.cc)
