weir_layer(model
  SOURCES auditor.cc dispatcher.cc model.cc riders.cc settings.cc statistics.cc
  PUBLIC weir_probe weir_text
  TESTS model_test.cc settings_test.cc)
