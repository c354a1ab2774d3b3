#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "weir/base/error.h"

namespace weir {

// One of sentence-transformers' modules that follow pooling, with its weights.
struct Module {
  std::string name;                   // Its folder.
  std::optional<std::size_t> inputs;  // The width that it takes, unless any will do.
  std::optional<std::size_t> outputs;
  std::function<void(std::vector<float>&)> run;  // Pure.
  bool scores = false;                           // It gives a cross-encoder's logits.
};

// Reads a module of the class `type` from the subfolder `name`. Fails, naming the cause, unless it
// is a Dense, a LayerNorm or a Normalize that Weir can run.
Result<Module> read_module(std::span<const std::filesystem::path> folders, std::string_view type,
                           const std::string& name);

// Fails unless each module takes what the one before gives, and the first a vector of `width`.
Status check_widths(std::span<const Module> modules, std::optional<std::size_t> width);

}  // namespace weir
