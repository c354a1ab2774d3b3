#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "weir/base/error.h"
#include "weir/tasks/text/chat_template.h"
#include "weir/tasks/text/modules.h"
#include "weir/tasks/text/request.h"
#include "weir/tasks/text/settings.h"

namespace weir {

// What is to be done around a model's graph, as its files and the user's settings say.
struct TextConfig {
  std::vector<std::filesystem::path> folders;  // Where the tokenizer's files may be.
  bool described = false;                      // There are files of sentence-transformers'.

  std::int64_t max_length = 512;  // In tokens, the special ones included.
  bool length_assumed = false;
  bool truncate = true;
  std::optional<Side> cut_from;  // Unset leaves it to tokenizer.json.
  bool lowercase = false;
  std::string tokenizer_class;              // transformers' name for it, if that is known.
  std::string tokenizer_config = "{}";      // For Tokenizer::parse().
  bool type_ids = true;                     // If not, the model gets zeros.
  std::vector<std::string> special_tokens;  // Those that the tokenizer's config names.
  bool names_every_special = false;         // If not, its class knows those around a text too.
  std::int64_t first_position = 0;
  Prompts prompts;
  std::optional<std::string> default_prompt_name;
  std::optional<ChatTemplate> chat;

  std::optional<std::string> pooled_output;  // The graph's output that the modules start from.
  std::optional<std::int64_t> width;         // Of a token's vector.
  bool causal = false;
  std::vector<Pooling> pooling;  // Their results lie end to end. Empty if nothing names one.
  bool pooling_set = false;      // By the user.
  bool pool_prompt = true;
  std::vector<Module> modules;  // Those after the pooling, but for a Normalize that comes last.
  Status runnable;              // Fails, naming the module, if there is one that Weir can't run.
  bool normalize = true;
  bool normalize_set = false;  // By the user.
  std::optional<std::int64_t> dimensions;

  bool classifies = false;
  bool cross_encoder = false;
  bool multi_label = false;
  std::vector<std::string> labels;

  // The text of the named prompt, or else of the default one, or else nothing.
  [[nodiscard]] Result<std::string> prompt(const std::optional<std::string>& name) const;
  [[nodiscard]] std::string label(std::size_t index) const;
};

// Reads the files of transformers and of sentence-transformers, whichever there are. It fails on
// any key that might change an answer and that Weir does not follow, naming the file and the key.
Result<TextConfig> read_text_config(const TextSettings& settings);

}  // namespace weir
