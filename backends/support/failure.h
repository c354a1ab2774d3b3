#pragma once

#include <weir/backend.h>

#include <cstdio>
#include <new>
#include <sstream>
#include <string>

// What the backends in this folder have in common. It is C++20 that GCC 12 takes, since some are
// built with the user's own compiler.
namespace weir::backend {

// Thrown within a backend, and what any other exception becomes at its boundary.
struct Failure {
  WeirCode code;
  std::string message;
};

template <typename... Parts>
[[noreturn]] void fail(WeirCode code, const Parts&... parts) {
  std::ostringstream message;
  (message << ... << parts);
  throw Failure{code, message.str()};  // NOLINT(bugprone-std-exception-baseclass)
}

// Each backend defines this, for the exceptions of its runtime.
Failure translate(const std::exception& thrown);

// The exception being handled.
inline Failure current_failure() {
  try {
    throw;
  } catch (const Failure& failure) {
    return failure;
  } catch (const std::bad_alloc&) {
    return {WEIR_OUT_OF_MEMORY, "out of memory"};
  } catch (const std::exception& thrown) {
    return translate(thrown);
  }
}

template <typename Action>
WeirCode guarded(WeirMessage why, Action action) {
  try {
    action();
    return WEIR_OK;
  } catch (...) {
    const Failure failure = current_failure();
    std::snprintf(why.text, why.capacity, "%s", failure.message.c_str());
    return failure.code;
  }
}

}  // namespace weir::backend
