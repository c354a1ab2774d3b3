#include "weir/tasks/text/tokenizer_config.h"

#include <algorithm>
#include <array>

#include "weir/base/file.h"
#include "weir/base/text.h"
#include "weir/tasks/text/tokenizer_classes.h"

namespace weir {
namespace {

constexpr std::size_t kMaxTemplateBytes = 1 << 20;

constexpr auto kFollowedKeys = std::to_array<std::string_view>(
    {"add_prefix_space", "added_tokens_decoder", "additional_special_tokens", "chat_template",
     "do_lower_case", "extra_special_tokens", "max_len", "model_input_names", "model_max_length",
     "model_specific_special_tokens", "split_special_tokens", "strip_accents",
     "tokenize_chinese_chars", "tokenizer_class", "truncation_side"});

// These change no token: they are for padding, decoding or loading, or tokenizer.json has them.
// clang-format off
constexpr auto kIdleKeys = std::to_array<std::string_view>({
    "add_special_tokens", "backend", "cache_dir", "chat_control_tokens",
    "clean_up_tokenization_spaces", "device_map", "do_basic_tokenize", "errors", "extra_ids",
    "from_slow", "full_tokenizer_file", "is_local", "keep_accents", "legacy", "local_files_only",
    "max_length", "name_or_path", "never_split", "pad_to_multiple_of", "pad_token_type_id",
    "padding", "padding_side", "processor_class", "remove_space", "response_schema",
    "response_template", "return_tensors", "revision", "sp_model_kwargs",
    "spaces_between_special_tokens", "special_tokens_map_file", "split_by_punct", "stride",
    "tokenizer_file", "trim_offsets", "truncation", "truncation_strategy", "trust_remote_code",
    "unk_id", "use_default_system_prompt", "use_fast", "verbose", "vocab_file", "vocab_size",
    "vocab_type"});
// clang-format on

// transformers acts on these if they are true or hold anything, and Weir does not.
constexpr auto kUnfollowedKeys = std::to_array<std::string_view>(
    {"auto_map", "fix_mistral_regex", "init_inputs", "language", "sanitize_control_tokens",
     "src_lang", "subword_tokenizer_type", "tgt_lang", "word_tokenizer_type"});

// The classes that take tokenizer.json as it is.
constexpr std::array<std::string_view, 3> kPlainClasses = {"PreTrainedTokenizer",
                                                           "TokenizersBackend", "PythonBackend"};

// What transformers takes a model's tokenizer for, where no file says.
constexpr auto kFamilyClasses = std::to_array<std::pair<std::string_view, std::string_view>>(
    {{"bert", "BertTokenizer"},
     {"camembert", "CamembertTokenizer"},
     {"distilbert", "BertTokenizer"},
     {"electra", "BertTokenizer"},
     {"mpnet", "MPNetTokenizer"},
     {"roberta", "RobertaTokenizer"},
     {"t5", "T5Tokenizer"},
     {"xlm-roberta", "XLMRobertaTokenizer"}});

// transformers saves any argument that it was ever given, so published files hold stray keys. Only
// in those of its earlier releases is a key that Weir doesn't know sure to be one.
bool tolerates_strays(const ConfigFile& model) {
  std::string version;
  return model.read("transformers_version", version) &&
         parse_number<int>(version.substr(0, version.find('.'))).value_or(5) < 5;
}

Status check_keys(const ConfigFile& config, bool strays) {
  if (!config.root.is_object()) return config.only({});
  ConfigFile rest{config.file, Json::object()};
  for (const auto& [key, value] : config.root.items()) {
    // Among those that end so are add_bos_token and add_eos_token, which transformers drops.
    const bool known = key.ends_with("_token") || std::ranges::contains(kFollowedKeys, key) ||
                       std::ranges::contains(kIdleKeys, key);
    const bool harmless =
        std::ranges::contains(kUnfollowedKeys, key) ? value == false : known || strays;
    if (!harmless && !value.empty()) rest.root[key] = value;
  }
  return rest.only({});
}

Result<ConfigFile> merged_config(Folders folders, const ConfigFile& overrides, bool strays) {
  WEIR_LET(ConfigFile config, ConfigFile::find(folders, "tokenizer_config.json"));
  WEIR_TRY(check_keys(config, strays));
  ConfigFile tokens;
  if (!config.has("added_tokens_decoder")) {
    WEIR_LET(tokens, ConfigFile::find(folders, "special_tokens_map.json"));
  }
  if (config.root.is_null()) config.root = Json::object();
  for (const ConfigFile* more : {&std::as_const(tokens), &overrides}) {
    WEIR_TRY(check_keys(*more, strays));
    if (more->root.is_object()) config.root.update(more->root);
  }
  return config;
}

Result<std::string> read_class(Folders folders, const ConfigFile& config, const ConfigFile& model) {
  std::string name;
  std::string family;
  WEIR_TRY(model.read("model_type", family));
  // Without the file that would say otherwise, tokenizer.json is the better witness.
  const bool by_family = !config.file.empty() || !find_file(folders, "tokenizer.json");
  for (const auto& [each, usual] : kFamilyClasses) {
    if (each == family && by_family) name = usual;
  }
  WEIR_TRY(model.read("tokenizer_class", name));
  WEIR_TRY(config.read("tokenizer_class", name));
  if (name.ends_with("Fast")) name.resize(name.size() - 4);
  return name;
}

// A token is its text, or an object that has more to say of it.
Json text_of(const Json& token) { return token.contains("content") ? token["content"] : token; }

// By name, such as "bos_token".
Json named_tokens(const ConfigFile& config) {
  Json tokens = Json::object();
  for (const ConfigFile& part : {config, config.part("extra_special_tokens"),
                                 config.part("model_specific_special_tokens")}) {
    for (const auto& [key, token] : part.root.items()) {
      if (key.ends_with("_token") && text_of(token).is_string()) tokens[key] = token;
    }
  }
  return tokens;
}

Json named_texts(const ConfigFile& config) {
  Json tokens = named_tokens(config);
  for (Json& token : tokens) token = text_of(token);
  return tokens;
}

// In the order in which transformers gives ids to those that have none. Some come twice.
Json special_tokens(const ConfigFile& config) {
  Json tokens = Json::array();
  for (const char* key : {"bos_token", "eos_token", "unk_token", "sep_token", "pad_token",
                          "cls_token", "mask_token"}) {
    if (config.has(key) && text_of(config.root[key]).is_string()) {
      tokens.push_back(config.root[key]);
    }
  }
  for (const Json& list : {named_tokens(config), config.part("additional_special_tokens").root,
                           config.part("extra_special_tokens").root}) {
    for (const Json& token : list) {
      if (text_of(token).is_string()) tokens.push_back(token);
    }
  }
  return tokens;
}

void add_usual_tokens(const TokenizerClass& kind, ConfigFile& config) {
  const Json usual = Json::parse(kind.tokens);
  for (const auto& [key, token] : usual.items()) config.root.emplace(key, Json(token));
}

// In the form that shim/config.rs reads.
Result<Json> tokenizer_changes(Folders folders, const ConfigFile& config, const std::string& name) {
  Json changes = {{"special_tokens", special_tokens(config)}, {"named", named_texts(config)}};
  const auto copy_flag = [&](const char* key) -> Status {
    bool flag = false;
    WEIR_TRY(config.read(key, flag));
    if (config.has(key)) changes[key] = flag;
    return {};
  };
  WEIR_TRY(copy_flag("split_special_tokens"));
  if (config.has("added_tokens_decoder")) {
    changes["added_tokens_decoder"] = config.root["added_tokens_decoder"];
  } else {
    WEIR_LET(const auto added, ConfigFile::find(folders, "added_tokens.json"));
    changes["added_tokens"] = added.root;
  }
  if (std::ranges::contains(kPlainClasses, name)) return changes;
  changes["class"] = name;
  if (const auto* kind = find_tokenizer_class(name)) changes["steps"] = kind->steps;
  for (const char* key :
       {"do_lower_case", "strip_accents", "tokenize_chinese_chars", "add_prefix_space"}) {
    WEIR_TRY(copy_flag(key));
  }
  return changes;
}

Result<bool> gives_type_ids(const ConfigFile& config, const std::string& name) {
  std::vector<std::string> inputs;
  WEIR_TRY(config.read("model_input_names", inputs));
  if (!inputs.empty()) return std::ranges::contains(inputs, "token_type_ids");
  return !std::ranges::contains(kPlainClasses, name) && name != "DistilBertTokenizer" &&
         name != "AlbertTokenizer" && name != "MPNetTokenizer" && name != "RobertaTokenizer";
}

// Empty if there is none.
Result<std::string> read_template_source(Folders folders, const ConfigFile& config) {
  if (const auto file = find_file(folders, "chat_template.jinja")) {
    return read_text(*file, kMaxTemplateBytes);
  }
  std::string source;
  if (const Json named = config.part("chat_template").root; named.is_array()) {
    for (const Json& entry : named) {
      const ConfigFile one{config.file, entry};
      if (one.expect("name", "default")) WEIR_TRY(one.read("template", source));
    }
    if (source.empty()) return config.wrong("chat_template");
    return source;
  }
  WEIR_TRY(config.read("chat_template", source));
  return source;
}

// sentence-transformers' guess.
bool looks_structured(std::string_view source, const ConfigFile& model) {
  const auto is = [&](const char* family) { return model.part("model_type").root == family; };
  const auto has = [&](const char* text) { return source.contains(text); };
  return std::ranges::none_of(
             std::array{"apertus", "deepseek_v3", "gpt_oss", "minicpm3", "seed_oss"}, is) &&
         std::ranges::any_of(
             std::array{"content[0]", ".type", "'type'", "\"type\"", "message.content["}, has);
}

Status read_chat(const ConfigFile& config, const ConfigFile& model,
                 const TransformerConfig& transformer, TextConfig& text_config) {
  // Where none of its files says, sentence-transformers uses any template that it finds. A
  // classifier of several labels is transformers', which does not.
  const bool declared = !transformer.message.root.is_null();
  const bool classifier =
      (text_config.classifies && text_config.labels.names.size() != 1) || text_config.answers;
  if (!declared && (text_config.described || classifier)) return {};
  WEIR_LET(const std::string source, read_template_source(text_config.folders, config));
  if (source.empty() && !declared) return {};
  if (source.empty()) {
    return invalid("{} needs chat_template.jinja, which is missing",
                   transformer.message.file.string());
  }
  std::string format = looks_structured(source, model) ? "structured" : "flat";
  WEIR_TRY(transformer.message.read("format", format));
  if (format != "flat" && format != "structured") return transformer.message.wrong("format");

  const ConfigFile& arguments = transformer.chat;
  ChatTemplate::Options options{.structured = format == "structured"};
  WEIR_TRY(arguments.read("restore_suffix", options.restore_suffix));
  WEIR_TRY(arguments.expect("continue_final_message", false));
  for (const char* key : {"chat_template", "documents", "max_length", "padding", "tools",
                          "sanitize_control_tokens", "tokenizer_kwargs", "truncation"}) {
    WEIR_TRY(arguments.expect(key, nullptr));
  }
  Json variables = named_texts(config);
  variables.update({{"add_generation_prompt", false}, {"tools", nullptr}, {"documents", nullptr}});
  if (arguments.root.is_object()) variables.update(arguments.root);
  options.variables = dump(variables);
  WEIR_LET(text_config.chat, ChatTemplate::parse(source, options));
  return {};
}

}  // namespace

Result<ConfigFile> read_tokenizer_config(const ConfigFile& model,
                                         const TransformerConfig& transformer,
                                         TextConfig& text_config) {
  WEIR_LET(ConfigFile config,
           merged_config(text_config.folders, transformer.tokenizer, tolerates_strays(model)));
  WEIR_LET(const std::string name, read_class(text_config.folders, config, model));
  if (const auto* kind = find_tokenizer_class(name)) add_usual_tokens(*kind, config);
  WEIR_LET(Json changes, tokenizer_changes(text_config.folders, config, name));
  changes["vocab_size"] = model.part("vocab_size").root;
  text_config.tokenizer_class = name;
  text_config.tokenizer_config = dump(changes);
  for (const Json& token : special_tokens(config)) {
    text_config.special_tokens.push_back(text_of(token).get<std::string>());
  }
  const Json named = named_texts(config);
  text_config.unknown_token = named.value("unk_token", "");
  text_config.class_token = named.value("cls_token", "");
  text_config.names_every_special = std::ranges::contains(kPlainClasses, name);
  WEIR_LET(text_config.type_ids, gives_type_ids(config, name));
  if (config.has("truncation_side")) {
    const bool left = config.root["truncation_side"] == "left";
    if (!left) WEIR_TRY(config.expect("truncation_side", "right"));
    text_config.cut_from = left ? Side::left : Side::right;
  }
  WEIR_TRY(read_chat(config, model, transformer, text_config));
  return config;
}

}  // namespace weir
