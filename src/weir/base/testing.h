#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <stdexcept>
#include <string>
#include <utility>

#include "weir/base/error.h"

// For tests only.
namespace weir::testing {

// The value of a result that must have one. Otherwise the test fails with the error's message.
template <typename T>
T must(Result<T> result) {
  if (!result) throw std::runtime_error(result.error().message);
  if constexpr (!std::is_void_v<T>) return *std::move(result);
}

template <typename T>
std::string error_of(const Result<T>& result) {
  return result ? "(no error)" : result.error().message;
}

}  // namespace weir::testing
