#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "weir/base/error.h"

// Names are matched in any letter case throughout.
namespace weir::training {

// <any folders>/<Model>/<framework>/scripts/run.sh
struct Recipe {
  std::string model;      // As its folder spells it.
  std::string framework;  // In lower case.
  std::filesystem::path script;
};

// The recipes at most 10 folders under `root`, which is absolute, by model and framework. Hidden
// folders are skipped, and a folder that links lead to twice counts once.
Result<std::vector<Recipe>> find_recipes(const std::filesystem::path& root);

// The one recipe that matches. An empty name matches any.
Result<Recipe> choose_recipe(std::span<const Recipe> recipes, std::string_view model,
                             std::string_view framework);

// yaml/<Model>.yaml, in the model's folder or the nearest one above it, as far as `root`.
Result<std::filesystem::path> default_yaml(const Recipe& recipe, const std::filesystem::path& root);

}  // namespace weir::training
