#pragma once

#include <onnxruntime_cxx_api.h>
#include <weir/backend.h>

#include <exception>
#include <new>
#include <string>
#include <string_view>

namespace weir::ort {

struct Failure {
  WeirCode code;
  std::string message;
};

// Drops the source path, C++ signature and condition that come before the reason for a failed
// check.
inline std::string without_source(std::string message) {
  constexpr std::string_view kBefore = "Status Message: ";
  constexpr std::string_view kAfter = " was false. ";
  const std::size_t begin = message.rfind(kBefore);
  const std::size_t end = message.find(kAfter, begin);
  if (end == std::string::npos || end + kAfter.size() + 1 >= message.size()) return message;
  return message.substr(0, begin + kBefore.size()) + message.substr(end + kAfter.size());
}

// Translates the exception being handled, since none may cross the plugin's boundary.
inline Failure current_failure() {
  try {
    throw;
  } catch (const Ort::Exception& failure) {
    switch (failure.GetOrtErrorCode()) {
      case ORT_INVALID_ARGUMENT:
      case ORT_NO_SUCHFILE:
      case ORT_NO_MODEL:
      case ORT_INVALID_PROTOBUF:
      case ORT_INVALID_GRAPH:
        return {WEIR_INVALID, failure.what()};
      case ORT_NOT_IMPLEMENTED:
        return {WEIR_UNSUPPORTED, failure.what()};
      default:
        return {WEIR_FAILED, without_source(failure.what())};
    }
  } catch (const std::bad_alloc&) {
    return {WEIR_OUT_OF_MEMORY, "out of memory"};
  } catch (const std::exception& failure) {
    return {WEIR_FAILED, failure.what()};
  }
}

}  // namespace weir::ort
