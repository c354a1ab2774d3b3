#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "weir/base/error.h"
#include "weir/tensor/decode.h"

namespace weir {

struct NamedArray {
  std::string name;  // Empty for the one array of a .bin or a .npy.
  Tensor array;
};

// The arrays, at least one, in an ATB .bin (its alias followed), a .npy, a .npz or a safetensors
// file. The content tells which it is, and failing that the extension. Errors name the file.
Result<std::vector<NamedArray>> read_tensor_file(const std::filesystem::path& file);

}  // namespace weir
