#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace weir::libtorch {

using Names = std::vector<std::string>;

// For each name that the user gave, a place among the model's `own`, of which any may be empty. A
// name takes the place that has it, or place N if it ends in __N as Triton's do. The others take
// the places left, in order. `side` is "input" or "output", for errors.
std::vector<std::size_t> places_of(const Names& given, const Names& own, const char* side);

std::string listed(const Names& names);

// The leaves of a tree that torch.utils._pytree has serialised, each under the key that holds it.
Names leaves_of(const std::string& tree);

}  // namespace weir::libtorch
