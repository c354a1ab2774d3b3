weir_layer(probe
  SOURCES capture.cc prober.cc recorder.cc replay.cc settings.cc settings_watch.cc twin.cc
  PUBLIC weir_check weir_dump
  PRIVATE weir_compare nlohmann_json::nlohmann_json
  TESTS prober_test.cc settings_test.cc)
