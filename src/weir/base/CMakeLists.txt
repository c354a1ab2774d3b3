weir_layer(base
  SOURCES background_lane.cc cpu.cc error.cc file.cc log.cc text.cc
  PUBLIC Threads::Threads
  PRIVATE spdlog::spdlog
  TESTS background_lane_test.cc text_test.cc)
