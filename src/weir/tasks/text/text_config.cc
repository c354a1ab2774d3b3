#include "weir/tasks/text/text_config.h"

#include <algorithm>
#include <ranges>

#include "weir/base/file.h"
#include "weir/base/text.h"
#include "weir/tasks/text/config_file.h"
#include "weir/tasks/text/module_list.h"
#include "weir/tasks/text/tokenizer_config.h"
#include "weir/tasks/text/transformer_config.h"

namespace weir {
namespace {

constexpr std::size_t kMaxLabels = 1 << 20;

// Families whose positions start after the padding token's id.
constexpr auto kOffsetFamilies = std::to_array<std::string_view>(
    {"roberta", "roberta-prelayernorm", "xlm-roberta", "xlm-roberta-xl", "xmod", "camembert",
     "data2vec-text", "ibert", "longformer", "luke", "mpnet"});

Status read_labels(const ConfigFile& model, TextConfig& text_config) {
  std::string problem;
  WEIR_TRY(model.read("problem_type", problem));
  text_config.multi_label = problem == "multi_label_classification";
  text_config.regression = problem == "regression";
  WEIR_LET(text_config.labels.names, read_id2label(model));
  std::vector<std::string> names;
  WEIR_TRY(model.read("architectures", names));
  const std::string name = names.empty() ? "" : names.front();
  text_config.classifies = name.ends_with("Classification");
  text_config.tags = name.ends_with("ForTokenClassification");
  text_config.answers = name.ends_with("ForQuestionAnswering");
  text_config.causal = name.ends_with("ForCausalLM");
  return {};
}

Status read_architecture(const ConfigFile& model, TextConfig& text_config) {
  std::string family;
  if (text_config.causal) WEIR_TRY(model.read("is_causal", text_config.causal));
  WEIR_TRY(model.read("model_type", family));
  WEIR_TRY(model.read_length("hidden_size", text_config.width));
  if (family == "clip" || family == "clip_text_model") text_config.pooled_output = "text_embeds";
  if (family.starts_with("siglip")) {
    return invalid("{}: a {} model needs its texts padded to one length, which Weir does not do",
                   model.file.string(), quote(family));
  }
  if (std::ranges::contains(kOffsetFamilies, family)) {
    std::uint16_t padding_id = 1;
    WEIR_TRY(model.read("pad_token_id", padding_id));
    text_config.first_position = padding_id + 1;
  }
  return {};
}

// The most tokens that the model has positions for, if its config says.
Result<std::optional<std::int64_t>> read_positions(const ConfigFile& model,
                                                   const TextConfig& text_config) {
  std::optional<std::int64_t> positions;
  WEIR_TRY(model.part("text_config").read_length("max_position_embeddings", positions));
  WEIR_TRY(model.read_length("n_positions", positions));
  WEIR_TRY(model.read_length("max_position_embeddings", positions));
  return positions.transform(
      [&](std::int64_t count) { return count - text_config.first_position; });
}

// `length` is what sentence-transformers' own files give.
Status read_length(const TextSettings& settings, const ConfigFile& model,
                   const ConfigFile& tokenizer, std::optional<std::int64_t> length,
                   TextConfig& text_config) {
  WEIR_LET(const auto positions, read_positions(model, text_config));
  if (positions && settings.max_length > positions) {
    return invalid("the maximum length is set to {}, but {} gives the model only {} positions",
                   settings.max_length.value_or(0), model.file.string(), *positions);
  }
  if (settings.max_length) length = settings.max_length;
  if (!length) {
    WEIR_TRY(tokenizer.read_length("max_len", length));
    WEIR_TRY(tokenizer.read_length("model_max_length", length));
    if (positions && (!length || positions < length)) length = positions;
    // A classifier has no other files.
    text_config.length_assumed =
        !length || (!text_config.described && !text_config.classifies && !text_config.answers);
  }
  text_config.max_length = length.value_or(text_config.max_length);
  return {};
}

// config_sentence_transformers.json
Status read_model_config(const TextSettings& settings, TextConfig& text_config) {
  WEIR_LET(const auto config,
           ConfigFile::find(settings.folders, "config_sentence_transformers.json"));
  // Each route has its own activation. The last four change no number.
  WEIR_TRY(config.only({"model_type", "prompts", "default_prompt_name", "truncate_dim",
                        "max_active_dims", "activation_fn", "__version__", "requirements",
                        "similarity_fn_name", "keep_in_fp32_modules"}));
  text_config.cross_encoder =
      config.has("model_type") && config.root["model_type"] == "CrossEncoder";
  if (config.has("model_type") && config.root["model_type"] == "SparseEncoder") {
    text_config.splade = HeadConfig::Splade();
  } else if (!text_config.cross_encoder) {
    WEIR_TRY(config.expect("model_type", "SentenceTransformer"));
  }
  WEIR_TRY(config.read_length("max_active_dims", text_config.most_words));
  WEIR_TRY(config.read_length("truncate_dim", text_config.dimensions));
  if (config.has("truncate_dim") && !text_config.dimensions) return config.wrong("truncate_dim");

  std::map<std::string, Json> prompts;
  WEIR_TRY(config.read("prompts", prompts));
  for (const std::string& key : prompts | std::views::keys) {
    WEIR_TRY(config.part("prompts").read(key.c_str(), text_config.prompts[key]));
  }
  for (const auto& [key, text] : settings.prompts) text_config.prompts[key] = text;
  std::string name;
  WEIR_TRY(config.read("default_prompt_name", name));
  name = settings.default_prompt_name.value_or(name);
  if (!name.empty()) text_config.default_prompt_name = name;
  WEIR_TRY(text_config.prompt(std::nullopt));
  return {};
}

void apply_settings(const TextSettings& settings, HeadConfig& head) {
  if (settings.pooling == Pooling::splade && !head.splade) head.splade = HeadConfig::Splade();
  if (settings.pooling && settings.pooling != Pooling::splade) head.splade.reset();
  if (settings.pooling) head.pooling = {*settings.pooling};
  if (head.splade) head.pooling = {Pooling::splade};
  head.pooling_set = settings.pooling.has_value();
  head.normalize = settings.normalize.value_or(head.normalize);
  head.normalize_set = settings.normalize.has_value();
}

}  // namespace

Result<std::vector<std::string>> read_id2label(const ConfigFile& model) {
  std::map<std::string, Json> names;
  WEIR_TRY(model.read("id2label", names));
  std::vector<std::string> labels;
  // timm's own key.
  if (names.empty() && model.part("label_names").root.is_array()) {
    WEIR_TRY(model.read("label_names", labels));
  }
  for (const auto& [key, name] : names) {
    const auto index = parse_number<std::size_t>(key);
    if (!index || *index >= kMaxLabels) return model.wrong("id2label");
    labels.resize(std::max(labels.size(), *index + 1));
    labels[*index] = name.is_string() ? name.get<std::string>() : name.dump();
  }
  return labels;
}

Result<std::string> TextConfig::prompt(const std::optional<std::string>& name) const {
  const auto& wanted = name ? name : default_prompt_name;
  if (!wanted) return "";
  if (const auto found = prompts.find(*wanted); found != prompts.end()) return found->second;
  if (prompts.empty()) return invalid("there is no prompt {}; the model has none", quote(*wanted));
  return invalid("there is no prompt {}; the prompts are: {}", quote(*wanted),
                 comma_list(prompts | std::views::keys, quote));
}

// sentence-transformers saves empty prompts for queries and documents beside any others.
Result<std::string> TextConfig::prompt_for(const TaskRequest& request) const {
  if (request.prompt_name) return prompt(request.prompt_name);
  bool named = false;
  for (const std::string& likely : request.likely_prompts) {
    for (const auto& [name, text] : prompts) {
      if (!equal_ignoring_case(name, likely)) continue;
      if (!text.empty()) return text;
      named = true;
    }
  }
  return named ? "" : prompt(std::nullopt);
}

Result<TextConfig> read_text_config(const TextSettings& settings) {
  TextConfig text_config{.folders = settings.folders, .truncate = settings.truncate};
  // sentence-transformers adds no Normalize to a bare checkpoint, but an export may have lost one.
  text_config.normalize = settings.exported;
  WEIR_TRY(read_model_config(settings, text_config));
  WEIR_LET(const ModuleList modules, read_module_list(settings.folders, text_config));
  if (const auto adapter = find_file(text_config.folders, "adapter_config.json")) {
    return invalid("{}: Weir applies no adapter; merge it into the weights", adapter->string());
  }
  WEIR_LET(const auto model, ConfigFile::find(text_config.folders, "config.json"));
  WEIR_TRY(read_labels(model, text_config));
  WEIR_TRY(read_architecture(model, text_config));
  WEIR_LET(const TransformerConfig transformer, read_transformer_config(text_config));
  WEIR_LET(const ConfigFile tokenizer, read_tokenizer_config(model, transformer, text_config));
  WEIR_TRY(read_length(settings, model, tokenizer, transformer.max_length, text_config));
  WEIR_TRY(read_modules(settings.folders, modules, text_config));
  if (transformer.gives_words && !text_config.splade && text_config.scored_words.empty()) {
    return invalid(
        "its \"transformer_task\" gives words' logits, and Weir follows those only into "
        "a SpladePooling or a LogitScore module");
  }
  apply_settings(settings, text_config);
  return text_config;
}

Result<HeadConfig> read_head_config(const TextSettings& settings) {
  TextConfig config{.folders = settings.folders};
  config.normalize = false;
  WEIR_TRY(read_model_config({.folders = settings.folders}, config));
  WEIR_LET(const ModuleList modules, read_module_list(settings.folders, config));
  WEIR_LET(const auto model, ConfigFile::find(config.folders, "config.json"));
  WEIR_TRY(read_labels(model, config));
  WEIR_TRY(read_transformer_config(config, "image"));
  WEIR_TRY(read_modules(settings.folders, modules, config));
  apply_settings(settings, config);
  return HeadConfig(std::move(static_cast<HeadConfig&>(config)));
}

std::string engine_task(const TextConfig& text_config) {
  if (text_config.splade) {
    return dump({{"masked_words", text_config.splade->sum ? "each" : "highest"}});
  }
  return text_config.scored_words.empty() ? "" : dump({{"next_words", text_config.scored_words}});
}

}  // namespace weir
