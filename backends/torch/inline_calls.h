#pragma once

#include <torch/csrc/jit/ir/ir.h>

#include <string>
#include <unordered_map>

namespace weir::libtorch {

namespace jit = ::torch::jit;

// The module whose code each node came from, such as "/encoder/layers/0".
using Scopes = std::unordered_map<const jit::Node*, std::string>;

// Replaces every call with the code that it calls. PyTorch's own pass forgets the containers on
// the way to a module, and with them which layer it is in.
Scopes inline_calls(jit::Graph& graph);

// For an attribute of a module, such as "/encoder/weight". Empty for anything else.
std::string attribute_path(const jit::Value& value);

}  // namespace weir::libtorch
