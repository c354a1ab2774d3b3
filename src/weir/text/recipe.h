#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "weir/base/error.h"
#include "weir/text/modules.h"
#include "weir/text/settings.h"

namespace weir {

// What is to be done around a model's graph, as its files and the user's settings say.
struct Recipe {
  std::int64_t max_length = 512;  // In tokens, the special ones included.
  bool truncate = true;
  bool lowercase = false;
  std::int64_t first_position = 0;
  Prompts prompts;
  std::optional<std::string> default_prompt_name;

  std::vector<Pooling> pooling;  // Their results lie end to end. Empty if nothing names one.
  bool pool_prompt = true;
  std::vector<Module> modules;  // Those after the pooling, but for a Normalize that comes last.
  Status runnable;              // Fails, naming the module, if there is one that Weir can't run.
  bool normalize = true;

  bool classifies = false;
  bool multi_label = false;
  std::vector<std::string> labels;

  // The text of the named prompt, or else of the default one, or else nothing.
  [[nodiscard]] Result<std::string> prompt(const std::optional<std::string>& name) const;
  [[nodiscard]] std::string label(std::size_t index) const;
};

// Reads config.json, tokenizer_config.json and sentence-transformers' files, whichever there are.
// Errors name the file and the key.
Result<Recipe> read_recipe(const TextSettings& settings);

}  // namespace weir
