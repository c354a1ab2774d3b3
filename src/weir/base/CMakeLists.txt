weir_layer(base
  SOURCES background_lane.cc cpu.cc error.cc file.cc json.cc log.cc progress_bar.cc text.cc
          thread_pool.cc
  PUBLIC Threads::Threads
  PRIVATE nlohmann_json::nlohmann_json spdlog::spdlog
  TESTS background_lane_test.cc file_test.cc text_test.cc thread_pool_test.cc)
