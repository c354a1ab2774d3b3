#include "../support/failure.h"

#include <onnxruntime_cxx_api.h>

#include <string>
#include <string_view>

namespace weir::backend {
namespace {

// Drops the source path, C++ signature and condition that come before the reason for a failed
// check.
std::string without_source(std::string message) {
  constexpr std::string_view kBefore = "Status Message: ";
  constexpr std::string_view kAfter = " was false. ";
  const std::size_t begin = message.rfind(kBefore);
  const std::size_t end = message.find(kAfter, begin);
  if (end == std::string::npos || end + kAfter.size() + 1 >= message.size()) return message;
  return message.substr(0, begin + kBefore.size()) + message.substr(end + kAfter.size());
}

}  // namespace

Failure translate(const std::exception& thrown) {
  const auto* const failure = dynamic_cast<const Ort::Exception*>(&thrown);
  const std::string message = thrown.what();
  switch (failure != nullptr ? failure->GetOrtErrorCode() : ORT_FAIL) {
    case ORT_INVALID_ARGUMENT:
    case ORT_NO_SUCHFILE:
    case ORT_NO_MODEL:
    case ORT_INVALID_PROTOBUF:
    case ORT_INVALID_GRAPH:
      return {WEIR_INVALID, message};
    case ORT_NOT_IMPLEMENTED:
      return {WEIR_UNSUPPORTED, message};
    default:
      // The runtime has no code for exhausted memory. These are its arena's words, and CUDA's.
      const bool exhausted =
          message.contains("Failed to allocate memory") || message.contains("out of memory");
      return {exhausted ? WEIR_OUT_OF_MEMORY : WEIR_FAILED, without_source(message)};
  }
}

}  // namespace weir::backend
