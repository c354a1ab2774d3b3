#pragma once

#include <string>

#include "weir/base/error.h"
#include "weir/tensor/decode.h"
#include "weir/tensor/files/contents.h"

namespace weir {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

// Shares the file's bytes, unless they are strings, big-endian or column-major. Unicode becomes
// UTF-8.
Result<Tensor> from_npy(Contents file);

// A whole .npy file. Types that NumPy lacks are widened exactly; strings are refused.
Result<std::string> to_npy(const Tensor& array);

}  // namespace weir
