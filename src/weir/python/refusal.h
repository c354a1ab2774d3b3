#pragma once

#include <type_traits>
#include <utility>

#include "weir/base/error.h"

namespace weir::python {

// Reaches Python as weir._core.Refusal.
struct Refusal {
  Error error;
};

template <typename T>
T value_of(Result<T> result) {
  if (!result) throw Refusal{std::move(result).error()};
  if constexpr (!std::is_void_v<T>) return *std::move(result);
}

}  // namespace weir::python
