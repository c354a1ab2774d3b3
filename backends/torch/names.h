#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "../support/spec.h"

namespace weir::libtorch {

using Names = std::vector<std::string>;
using Specs = std::vector<backend::Spec>;

Names names_of(const Specs& specs);

// For each name that the user gave, a place among the model's `own`, of which any may be empty. A
// name takes the place that has it, in any letter case, or place N if it ends in __N as Triton's
// do, or the place that has it among any `paths`. The others take the places left, in order. `side`
// is "input" or "output", for errors.
std::vector<std::size_t> places_of(const Names& given, const Names& own, const char* side,
                                   const Names& paths = {});

// Logs where inputs went by their order alone, if that could have swapped two.
void warn_of_guesses(const Names& given, const Names& own, const std::vector<std::size_t>& places,
                     const Names& paths = {});

// Throws, with how to declare the input at `place`.
[[noreturn]] void ask_for_input(const Names& own, std::size_t place);

// The leaves of a tree that torch.utils._pytree has serialised, each under the key that holds it.
Names leaves_of(const std::string& tree);

// The same leaves as Triton names them: ARGS[0] or KWARGS[key][1] for inputs, and RESULT or
// RESULT[key] for outputs.
Names input_paths(const std::string& tree);
Names output_paths(const std::string& tree);

}  // namespace weir::libtorch
