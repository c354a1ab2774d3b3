find_package(CURL REQUIRED)
find_package(OpenSSL REQUIRED)

weir_layer(hub
  SOURCES cache.cc choose.cc client.cc connection.cc digest.cc disk.cc download.cc environment.cc
          fetch.cc listing.cc reference.cc retry.cc
  PUBLIC weir_base
  PRIVATE CURL::libcurl OpenSSL::Crypto nlohmann_json::nlohmann_json
  TESTS choose_test.cc connection_test.cc disk_test.cc environment_test.cc listing_test.cc
        reference_test.cc)
