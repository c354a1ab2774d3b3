#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "weir/base/error.h"
#include "weir/tasks/request.h"
#include "weir/tasks/text/chat_template.h"
#include "weir/tasks/text/head_config.h"
#include "weir/tasks/text/settings.h"

namespace weir {

// What is to be done around a model's graph, as its files and the user's settings say.
struct TextConfig : HeadConfig {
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
  std::string unknown_token;                // These two are empty if it has none.
  std::string class_token;
  std::int64_t first_position = 0;
  Prompts prompts;
  std::optional<std::string> default_prompt_name;
  std::optional<ChatTemplate> chat;

  std::optional<std::int64_t> width;  // Of a token's vector.
  bool causal = false;
  bool pool_prompt = true;
  bool cross_encoder = false;
  bool tags = false;     // config.json names a model that classifies tokens,
  bool answers = false;  // or one that finds answers.

  // The text of the named prompt, or else of the default one, or else nothing.
  [[nodiscard]] Result<std::string> prompt(const std::optional<std::string>& name) const;
  // That of a request, which may only say what the name is likely to be.
  [[nodiscard]] Result<std::string> prompt_for(const TaskRequest& request) const;
};

// Reads the files of transformers and of sentence-transformers, whichever there are. It fails on
// any key that might change an answer and that Weir does not follow, naming the file and the key.
Result<TextConfig> read_text_config(const TextSettings& settings);

// Only the part of that which images have too.
Result<HeadConfig> read_head_config(const TextSettings& settings);

// What the encoder engine must be told of it: see WeirLoadOptions::task.
std::string engine_task(const TextConfig& text_config);

}  // namespace weir
