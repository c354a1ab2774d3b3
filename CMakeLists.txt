cmake_minimum_required(VERSION 3.28)
project(weir VERSION 0.1.0 LANGUAGES C CXX)

set(WEIR_SANITIZE "" CACHE STRING
    "Sanitizers, as -fsanitize takes them. Leaves out whatever links a prebuilt runtime.")

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# A target's files are compiled as one, so that its headers and templates are worked through once.
option(CMAKE_UNITY_BUILD "Compile each target as one file" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers)
if(WEIR_SANITIZE)
  add_compile_options(-fsanitize=${WEIR_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    # Checks as calls compile a third faster, and a null pointer is caught where it is followed.
    add_compile_options(--param=asan-instrumentation-with-call-threshold=0 -fno-sanitize=null)
    add_compile_options(-Wno-tsan)  # About fences inside Asio.
  endif()
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_compile_definitions(NDEBUG_SANITIZER)  # Keeps the layouts of the prebuilt Abseil.
  add_link_options(-fsanitize=${WEIR_SANITIZE})
endif()

find_package(CLI11 REQUIRED)
find_package(CURL REQUIRED)
find_package(GTest REQUIRED)
find_package(hwy REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(prometheus-cpp REQUIRED)
find_package(Protobuf CONFIG REQUIRED)
find_package(simdjson REQUIRED)
find_package(spdlog REQUIRED)
find_package(Threads REQUIRED)
find_package(yaml-cpp REQUIRED)
find_package(ZLIB REQUIRED)

# Boost's headers alone come with no CMake package.
find_path(BOOST_HEADERS boost/beast/version.hpp REQUIRED)
add_library(Boost::headers INTERFACE IMPORTED)
target_include_directories(Boost::headers INTERFACE ${BOOST_HEADERS})

enable_testing()
include(cmake/layers.cmake)

add_library(weir_abi INTERFACE)
target_include_directories(weir_abi INTERFACE include)

add_subdirectory(proto)
foreach(layer base base/memory tensor tensor/statistics tensor/files tables backend
              backend/runner batching/schedule batching/execute batching/check
              probe probe/dump probe/compare probe/viewer model tasks tasks/text tasks/image
              tasks/ensemble tasks/script tasks/sequence
              repository repository/hub repository/triton server server/http
              bench/results bench/training)
  add_subdirectory(src/weir/${layer})
endforeach()
add_subdirectory(backends/encoder)
add_subdirectory(fuzz fuzz_targets)  # build/fuzz is a tree of its own.

if(NOT WEIR_SANITIZE)
  add_subdirectory(backends)
  find_package(gRPC CONFIG REQUIRED)
  # Without it, gRPC's headers call debugging code that the prebuilt Abseil lacks.
  target_compile_definitions(gRPC::grpc++ INTERFACE NDEBUG)
  foreach(layer tables/storage server/grpc server/tracing server/frontend bench/load cli python)
    add_subdirectory(src/weir/${layer})
  endforeach()
  add_subdirectory(console)
  add_subdirectory(benchmarks)
  include(cmake/install.cmake)
endif()
