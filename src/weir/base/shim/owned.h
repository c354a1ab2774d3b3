#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "weir/base/error.h"
#include "weir/base/shim/shim.h"

// The shim's values as C++ has them.
namespace weir {

inline WeirText wrap(std::string_view text) { return {text.data(), text.size()}; }
inline std::string_view unwrap(WeirText text) { return {text.data, text.size}; }

template <typename T>
Result<std::shared_ptr<T>> own(T* made, void (*free)(T*)) {
  if (made == nullptr) return invalid("{}", unwrap(weir_tokenizers_error()));
  return std::shared_ptr<T>(made, free);
}

inline Result<std::string> take_string(WeirString* made) {
  return own(made, weir_string_free).transform([](const auto& owned) {
    return std::string(unwrap(weir_string_text(owned.get())));
  });
}

}  // namespace weir
