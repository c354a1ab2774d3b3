#include "../support/failure.h"

#include <onnxruntime_cxx_api.h>

#include <optional>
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

// The digits after `words`, if `message` has them.
std::string number_after(std::string_view message, std::string_view words) {
  const std::size_t at = message.find(words);
  if (at == std::string_view::npos) return "";
  message.remove_prefix(at + words.size());
  return std::string(message.substr(0, message.find_first_not_of("0123456789")));
}

// The runtime buries these limits in a C++ signature and a paragraph of advice.
std::optional<std::string> version_limit(std::string_view message) {
  if (const auto most = number_after(message, "max supported IR version: "); !most.empty()) {
    return "the file has IR version " + number_after(message, "model IR version: ") +
           ", and ONNX Runtime reads up to " + most;
  }
  if (const auto most = number_after(message, " is till opset "); !most.empty()) {
    return "the file uses opset " + number_after(message, ". Opset ") +
           ", and ONNX Runtime runs up to " + most;
  }
  return std::nullopt;
}

}  // namespace

Failure translate(const std::exception& thrown) {
  const auto* const failure = dynamic_cast<const Ort::Exception*>(&thrown);
  const std::string message = thrown.what();
  if (const auto limit = version_limit(message)) return {WEIR_UNSUPPORTED, *limit};
  if (message.contains("Integer division by zero") || message.contains("Integer modulo by zero")) {
    return {WEIR_INVALID, "an integer was divided by zero"};
  }
  if (message.contains("GatherElements op: Out of range value")) {
    return {WEIR_INVALID, "an index for GatherElements is out of range"};
  }
  if (message.contains("Unknown Category")) {
    return {WEIR_INVALID, "a value is not among the categories that the model was fitted on"};
  }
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
      const bool exhausted = message.contains("Failed to allocate memory") ||
                             message.contains("out of memory") ||
                             message.contains("std::bad_alloc");
      return {exhausted ? WEIR_OUT_OF_MEMORY : WEIR_FAILED, without_source(message)};
  }
}

}  // namespace weir::backend
