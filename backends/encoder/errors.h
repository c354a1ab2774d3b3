#pragma once

#include <format>
#include <string_view>
#include <utility>

#include "../support/failure.h"
#include "weir/base/error.h"

// As in any backend, a failure is thrown, and becomes a code at the interface.
namespace weir::encoder {

// The files or the inputs are at fault.
template <typename... Args>
[[noreturn]] void reject(std::format_string<const Args&...> format, const Args&... args) {
  backend::fail(WEIR_INVALID, invalid(format, args...).error().message);
}

// The model is not one that the engine runs.
template <typename... Args>
[[noreturn]] void decline(std::format_string<const Args&...> format, const Args&... args) {
  backend::fail(WEIR_UNSUPPORTED, invalid(format, args...).error().message);
}

template <typename T>
T value_of(Result<T> result, std::string_view file = "") {
  if (!result) reject("{}", (file.empty() ? result.error() : result.error().within(file)).message);
  return *std::move(result);
}

}  // namespace weir::encoder
