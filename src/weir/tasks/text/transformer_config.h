#pragma once

#include <cstdint>
#include <optional>

#include "weir/tasks/text/config_file.h"
#include "weir/tasks/text/text_config.h"

namespace weir {

// What sentence_bert_config.json says of how texts are tokenized.
struct TransformerConfig {
  std::optional<std::int64_t> max_length;
  ConfigFile tokenizer;      // Keys that replace those of tokenizer_config.json.
  ConfigFile message;        // There if texts go through the chat template.
  ConfigFile chat;           // The template's arguments.
  bool gives_words = false;  // Its output is each word's logit.
};

// From the config's folders. The rest of what the file says goes into the config.
Result<TransformerConfig> read_transformer_config(TextConfig& text_config,
                                                  const char* modality = "text");

}  // namespace weir
