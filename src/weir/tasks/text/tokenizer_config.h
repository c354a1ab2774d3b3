#pragma once

#include "weir/tasks/text/config_file.h"
#include "weir/tasks/text/text_config.h"
#include "weir/tasks/text/transformer_config.h"

namespace weir {

// Reads tokenizer_config.json, the files of further tokens and the chat template into the config,
// and gives the keys that transformers would make the tokenizer with. `model` is config.json.
Result<ConfigFile> read_tokenizer_config(const ConfigFile& model,
                                         const TransformerConfig& transformer,
                                         TextConfig& text_config);

}  // namespace weir
