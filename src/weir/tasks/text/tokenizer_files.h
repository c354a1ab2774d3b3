#pragma once

#include <filesystem>
#include <string>

#include "weir/tasks/text/config_file.h"
#include "weir/tasks/text/text_config.h"

namespace weir {

struct TokenizerDefinition {
  std::filesystem::path file;  // To blame for a fault in it.
  std::string json;            // For Tokenizer::parse().
};

// Fails with Code::not_found unless the folders hold a tokenizer, or files that may lead to one.
Status expect_tokenizer(Folders folders);

// tokenizer.json, or else one made of vocab.txt, or of vocab.json and merges.txt.
Result<TokenizerDefinition> read_tokenizer(const TextConfig& text_config);

}  // namespace weir
