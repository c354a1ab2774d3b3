#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "weir/base/error.h"
#include "weir/bench/load/tensors.h"

// Requests and replies that the user has saved. A folder stands for its files, in order of name.
namespace weir::loadgen {

// Each file of named tensors (.npz or safetensors) is one set. Arguments of the form NAME=FILE.npy
// together make one more, which comes last.
Result<std::vector<Tensors>> read_tensor_sets(std::span<const std::string> arguments);

// A file is one JSON body, or else has one on each line.
Result<std::vector<std::string>> read_bodies(std::span<const std::filesystem::path> paths);

}  // namespace weir::loadgen
