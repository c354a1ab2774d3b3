#include "weir/tasks/text/transformer_config.h"

#include <algorithm>
#include <array>
#include <format>

namespace weir {
namespace {

Result<ConfigFile> find_transformer_config(Folders folders) {
  for (const char* family :
       {"bert", "roberta", "distilbert", "camembert", "albert", "xlm-roberta", "xlnet"}) {
    WEIR_LET(auto config,
             ConfigFile::find(folders, std::format("sentence_{}_config.json", family)));
    if (!config.root.empty()) return config;
  }
  return ConfigFile();
}

// The older name wins.
ConfigFile renamed_part(const ConfigFile& config, const char* old_key, const char* key) {
  return config.part(config.has(old_key) ? old_key : key);
}

// Which of the network's outputs goes on to the next module.
Status read_output(const ConfigFile& config, const ConfigFile& modality, TextConfig& text_config) {
  WEIR_TRY(modality.only({"method", "method_output_name", "format"}));
  std::string method = "forward";
  std::string output;
  WEIR_TRY(modality.read("method", method));
  WEIR_TRY(modality.read("method_output_name", output));
  if ((method == "get_text_features" || method == "get_image_features") &&
      (output.empty() || output == "pooler_output")) {
    output = "text_embeds";
  } else {
    WEIR_TRY(modality.expect("method", "forward"));
  }
  if (output == "pooler_output" || output == "text_embeds") {
    text_config.pooled_output = output;
    return config.expect("module_output_name", "sentence_embedding");
  }
  // The modules that follow say what is made of them.
  if (output == "logits") return {};
  WEIR_TRY(modality.expect("method_output_name", "last_hidden_state"));
  return config.expect("module_output_name", "token_embeddings");
}

// The arguments that sentence-transformers gives the tokenizer with each call.
Status read_call(const ConfigFile& call, TransformerConfig& transformer) {
  WEIR_TRY(call.only({"max_length", "truncation", "padding", "add_special_tokens"}));
  WEIR_TRY(call.read_length("max_length", transformer.max_length));
  if (!call.expect("truncation", true)) WEIR_TRY(call.expect("truncation", "longest_first"));
  if (!call.expect("padding", true)) WEIR_TRY(call.expect("padding", "longest"));
  return call.expect("add_special_tokens", true);
}

}  // namespace

Result<TransformerConfig> read_transformer_config(TextConfig& text_config, const char* modality) {
  WEIR_LET(const ConfigFile config, find_transformer_config(text_config.folders));
  text_config.described = text_config.described || !config.file.empty();
  // The last two choose how PyTorch runs it.
  WEIR_TRY(config.only({"max_seq_length", "do_lower_case", "transformer_task", "modality_config",
                        "module_output_name", "processing_kwargs", "processor_kwargs",
                        "tokenizer_args", "model_kwargs", "model_args", "config_kwargs",
                        "config_args", "unpad_inputs", "backend"}));
  if (std::ranges::none_of(
          std::array{"sequence-classification", "text-generation", "fill-mask"},
          [&](const char* task) { return config.expect("transformer_task", task).has_value(); })) {
    WEIR_TRY(config.expect("transformer_task", "feature-extraction"));
  }
  WEIR_TRY(renamed_part(config, "model_args", "model_kwargs")
               .only({"trust_remote_code", "dtype", "torch_dtype", "attn_implementation"}));
  WEIR_TRY(renamed_part(config, "config_args", "config_kwargs").only({"trust_remote_code"}));
  WEIR_TRY(config.read("do_lower_case", text_config.lowercase));

  const ConfigFile modalities = config.part("modality_config");
  const ConfigFile calls = config.part("processing_kwargs");
  TransformerConfig transformer{
      .tokenizer = renamed_part(config, "tokenizer_args", "processor_kwargs"),
      .message = modalities.part("message"),
      .chat = calls.part("chat_template")};
  if (config.has("modality_config")) {
    const char* used = modalities.has("message") ? "message" : modality;
    if (!modalities.has(used)) return config.wrong("modality_config");
    WEIR_TRY(read_output(config, modalities.part(used), text_config));
  }
  transformer.gives_words =
      config.has("transformer_task") && (config.root["transformer_task"] == "text-generation" ||
                                         config.root["transformer_task"] == "fill-mask");
  WEIR_TRY(config.read_length("max_seq_length", transformer.max_length));
  WEIR_TRY(transformer.tokenizer.read_length("model_max_length", transformer.max_length));
  WEIR_TRY(calls.only({"text", "common", "chat_template", "image", "audio", "video"}));
  // Of the two, the first wins for a chat and the second for a plain text.
  const bool chat = modalities.has("message");
  WEIR_TRY(read_call(calls.part(chat ? "common" : "text"), transformer));
  WEIR_TRY(read_call(calls.part(chat ? "text" : "common"), transformer));
  return transformer;
}

}  // namespace weir
