set(targets checkpoint dump image log message request settings snapshot tensor)
list(TRANSFORM targets APPEND .cc OUTPUT_VARIABLE sources)
# The sanitizers' builds leave the stores out, but reading a log needs no RocksDB.
set(storage ${PROJECT_SOURCE_DIR}/src/weir/tables/storage)
add_library(weir_fuzz STATIC EXCLUDE_FROM_ALL ${sources} scratch.cc ${storage}/log_file.cc
            ${storage}/recent_changes.cc)
target_link_libraries(weir_fuzz PUBLIC weir_encoder_engine weir_http weir_runner weir_training weir_proto
                      absl::crc32c GTest::gmock ZLIB::ZLIB)

if(WEIR_SANITIZE MATCHES fuzzer)
  add_custom_target(fuzzers)
  foreach(name ${targets})
    add_executable(fuzz_${name} main.cc)
    target_compile_definitions(fuzz_${name} PRIVATE WEIR_FUZZ_TARGET=${name})
    target_link_libraries(fuzz_${name} PRIVATE weir_fuzz -fsanitize=fuzzer)
    add_dependencies(fuzzers fuzz_${name})
  endforeach()
elseif(NOT WEIR_SANITIZE STREQUAL thread)
  target_compile_options(weir_fuzz PRIVATE -O0)
  weir_test(corpus SOURCES corpus_test.cc LIBRARIES weir_fuzz)
  target_compile_definitions(corpus_test PRIVATE CORPUS_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/corpus")
endif()
