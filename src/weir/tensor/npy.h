#pragma once

#include <string_view>

#include "weir/base/error.h"
#include "weir/tensor/tensor.h"

namespace weir {

// Reads the content of a file that numpy.save wrote: booleans, integers and floats, in either
// byte order, and row- or column-major.
Result<Tensor> parse_npy(std::string_view file);

}  // namespace weir
