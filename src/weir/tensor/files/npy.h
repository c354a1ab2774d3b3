#pragma once

#include <string>

#include "weir/base/error.h"
#include "weir/tensor/array.h"
#include "weir/tensor/files/contents.h"

namespace weir {

// Shares the file's bytes, unless they are big-endian or column-major.
Result<Array> from_npy(const Contents& file);

// A whole .npy file. Types that NumPy lacks are widened exactly; strings are refused.
Result<std::string> to_npy(const Array& array);

}  // namespace weir
