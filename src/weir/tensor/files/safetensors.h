#pragma once

#include <vector>

#include "weir/base/error.h"
#include "weir/tensor/files/contents.h"
#include "weir/tensor/files/tensor_file.h"

namespace weir {

// In order of name. They share the file's bytes.
Result<std::vector<NamedArray>> from_safetensors(const Contents& file);

}  // namespace weir
