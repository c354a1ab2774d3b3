#include "weir/bench/training/recipe.h"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <deque>
#include <functional>
#include <optional>
#include <set>
#include <tuple>

#include "weir/base/file.h"
#include "weir/base/text.h"

namespace weir::training {
namespace {

namespace fs = std::filesystem;

constexpr std::array<std::string_view, 3> kFrameworks = {"mindspore", "pytorch", "tensorflow"};
constexpr int kMaxSearchDepth = 10;
constexpr std::size_t kMaxFoldersSearched = 100'000;

std::optional<fs::path> file_within(const fs::path& folder, const fs::path& inner,
                                    const fs::path& name) {
  const auto found = find_file({&folder, 1}, inner);
  return found ? find_file({&*found, 1}, name) : std::nullopt;
}

// Real folders come before links, so that a recipe is known by its own path.
std::vector<fs::path> visible_folders(const fs::path& parent) {
  std::vector<fs::path> folders;
  std::error_code ignored;
  for (const fs::directory_entry& entry : entries_of(parent)) {
    if (entry.is_directory(ignored)) folders.push_back(entry);
  }
  std::ranges::stable_partition(
      folders, [&](const fs::path& folder) { return !fs::is_symlink(folder, ignored); });
  return folders;
}

std::string names_among(std::span<const Recipe> recipes, std::string Recipe::* field) {
  std::set<std::string> names;
  for (const Recipe& recipe : recipes) names.insert(recipe.*field);
  return comma_list(names, std::identity());
}

// Keeps the recipes whose `field` is `wanted`. With none wanted, they must all agree on it.
Status narrow(std::vector<Recipe>& recipes, std::string Recipe::* field, std::string_view wanted,
              std::string_view flag, std::string_view noun) {
  const std::string choices = names_among(recipes, field);
  const std::string name(wanted.empty() ? recipes.front().*field : wanted);
  const std::size_t dropped = std::erase_if(
      recipes, [&](const Recipe& recipe) { return !equal_ignoring_case(recipe.*field, name); });
  if (wanted.empty() && dropped > 0) return invalid("choose a {} with {}: {}", noun, flag, choices);
  if (recipes.empty()) {
    return fail(Code::not_found, "no recipe for the {} {}; the choices are {}", noun, quote(wanted),
                choices);
  }
  return {};
}

}  // namespace

Result<std::vector<Recipe>> find_recipes(const fs::path& root) {
  std::vector<Recipe> recipes;
  std::set<std::pair<dev_t, ino_t>> seen;
  for (std::deque<std::pair<fs::path, int>> queue = {{root, 0}}; !queue.empty();
       queue.pop_front()) {
    const auto& [folder, depth] = queue.front();
    struct stat facts{};
    if (stat(folder.c_str(), &facts) != 0 || !seen.emplace(facts.st_dev, facts.st_ino).second) {
      continue;
    }
    if (seen.size() > kMaxFoldersSearched) {
      return invalid("{} holds over {} folders; run this nearer to the recipes", root.string(),
                     kMaxFoldersSearched);
    }
    const std::string name = lower(folder.filename().string());
    const auto script = std::ranges::contains(kFrameworks, name)
                            ? file_within(folder, "scripts", "run.sh")
                            : std::nullopt;
    if (script) {
      recipes.push_back({folder.parent_path().filename(), name, *script});
    } else if (depth < kMaxSearchDepth) {
      for (const fs::path& child : visible_folders(folder)) queue.emplace_back(child, depth + 1);
    }
  }
  std::ranges::sort(recipes, {}, [](const Recipe& recipe) {
    return std::tuple(lower(recipe.model), recipe.framework, recipe.script);
  });
  return recipes;
}

Result<Recipe> choose_recipe(std::span<const Recipe> recipes, std::string_view model,
                             std::string_view framework) {
  if (recipes.empty()) {
    return fail(Code::not_found,
                "no recipe under the working folder; one is <Model>/<framework>/scripts/run.sh, "
                "where the framework is one of {}",
                comma_list(kFrameworks, std::identity()));
  }
  std::vector<Recipe> matches(recipes.begin(), recipes.end());
  WEIR_TRY(narrow(matches, &Recipe::model, model, "-e", "model"));
  WEIR_TRY(narrow(matches, &Recipe::framework, framework, "-f", "framework"));
  if (matches.size() > 1) {
    return invalid(
        "{} recipes match, and one must: {}", matches.size(),
        comma_list(matches, [](const Recipe& recipe) { return recipe.script.string(); }));
  }
  return matches.front();
}

Result<fs::path> default_yaml(const Recipe& recipe, const fs::path& root) {
  const fs::path model = recipe.script.parent_path().parent_path().parent_path();
  for (fs::path folder = model;; folder = folder.parent_path()) {
    for (const char* extension : {".yaml", ".yml"}) {
      if (auto file = file_within(folder, "yaml", recipe.model + extension)) return *file;
    }
    const bool at_top = folder != model && folder.native().size() <= root.native().size();
    if (at_top || !folder.has_relative_path()) break;
  }
  return fail(Code::not_found, "no yaml/{}.yaml in {} or above it; name the settings with -y",
              recipe.model, model.string());
}

}  // namespace weir::training
