#include "weir/tasks/text/module_list.h"

#include <algorithm>
#include <array>
#include <utility>

#include "weir/base/file.h"
#include "weir/base/text.h"

namespace weir {
namespace {

// In the order of Pooling: sentence-transformers' names, and the keys that it wrote before them.
constexpr std::array<std::string_view, 6> kModes = {
    "cls", "max", "mean", "mean_sqrt_len_tokens", "weightedmean", "lasttoken"};
constexpr std::array<const char*, 6> kModeKeys = {
    "pooling_mode_cls_token",           "pooling_mode_max_tokens",
    "pooling_mode_mean_tokens",         "pooling_mode_mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens", "pooling_mode_lasttoken"};

Status read_pooling(const ConfigFile& pooling, TextConfig& text_config) {
  WEIR_TRY(pooling.only({"pooling_mode", "include_prompt", "embedding_dimension",
                         "word_embedding_dimension", kModeKeys[0], kModeKeys[1], kModeKeys[2],
                         kModeKeys[3], kModeKeys[4], kModeKeys[5]}));
  WEIR_TRY(pooling.read("include_prompt", text_config.pool_prompt));
  Json modes = Json::array();
  for (std::size_t i = 0; i < kModes.size(); ++i) {
    bool on = false;
    WEIR_TRY(pooling.read(kModeKeys[i], on));
    if (on) modes.push_back(kModes[i]);
  }
  WEIR_TRY(pooling.read("pooling_mode", modes));
  for (const Json& mode : modes) {  // A lone string counts as a list of one.
    const auto known =
        std::ranges::find(kModes, mode.is_string() ? lower(mode.get<std::string>()) : "");
    if (known == kModes.end()) return pooling.wrong("pooling_mode");
    text_config.pooling.push_back(static_cast<Pooling>(known - kModes.begin()));
  }
  if (text_config.pooling.empty() && !pooling.file.empty()) text_config.pooling = {Pooling::mean};
  return {};
}

Status read_splade(const ConfigFile& config, TextConfig& text_config) {
  WEIR_TRY(config.only({"pooling_strategy", "activation_function", "embedding_dimension",
                        "word_embedding_dimension", "chunk_size"}));
  const HeadConfig::Splade splade{!config.expect("pooling_strategy", "max"),
                                  !config.expect("activation_function", "relu")};
  if (splade.sum) WEIR_TRY(config.expect("pooling_strategy", "sum"));
  if (splade.twice) WEIR_TRY(config.expect("activation_function", "log1p_relu"));
  text_config.splade = splade;
  return {};
}

Status read_logit_score(const ConfigFile& config, TextConfig& text_config) {
  WEIR_TRY(config.only({"true_token_id", "false_token_id", "module_input_name"}));
  WEIR_TRY(config.expect("module_input_name", "causal_logits"));
  if (!config.has("true_token_id")) return config.wrong("true_token_id");
  for (const char* key : {"true_token_id", "false_token_id"}) {
    if (!config.has(key)) continue;
    if (!config.root[key].is_number_unsigned()) return config.wrong(key);
    WEIR_TRY(config.read(key, text_config.scored_words.emplace_back()));
  }
  return {};
}

// Null unless it is a module that reads the network's own output.
auto reader_of_first(std::string_view type) -> Status (*)(const ConfigFile&, TextConfig&) {
  if (type == "SpladePooling") return read_splade;
  if (type == "LogitScore") return read_logit_score;
  return type == "Pooling" ? read_pooling : nullptr;
}

Result<ListedModule> read_listed(const ConfigFile& entry) {
  // "kwargs" names arguments of encode() to pass on, and no request has any.
  WEIR_TRY(entry.only({"idx", "name", "path", "type", "kwargs"}));
  ListedModule module;
  WEIR_TRY(entry.read("type", module.type));
  WEIR_TRY(entry.read("path", module.folder));
  if (module.type.empty()) return entry.wrong("type");
  if (module.type.starts_with("sentence_transformers.")) {
    module.type.erase(0, module.type.rfind('.') + 1);
  }
  if (module.folder.contains('/') || module.folder == "..") return entry.wrong("path");
  return module;
}

// Only the graph can stand in for one that Weir can't run, so that is no failure yet.
void add_module(Folders folders, const ListedModule& listed, TextConfig& text_config) {
  const bool follows_vector = (!text_config.pooling.empty() || text_config.pooled_output) &&
                              (text_config.modules.empty() || !text_config.modules.back().scores);
  auto module = follows_vector ? read_module(folders, listed.type, listed.folder)
                               : invalid("it does not follow a Pooling module");
  if (module) {
    text_config.modules.push_back(*std::move(module));
  } else if (text_config.runnable) {
    text_config.runnable = invalid("modules.json has a {} module that Weir can't run: {}",
                                   quote(listed.type), module.error().message);
  }
}

}  // namespace

Result<ModuleList> read_module_list(Folders folders, TextConfig& text_config) {
  WEIR_LET(const auto list, ConfigFile::find(folders, "modules.json"));
  if (list.file.empty()) return ModuleList();
  if (!list.root.is_array() || list.root.empty()) {
    return invalid("{}: expected a list of modules", list.file.string());
  }
  ModuleList modules;
  for (const Json& entry : list.root) {
    WEIR_LET(modules.emplace_back(), read_listed({list.file, entry}));
  }
  // The first module tokenizes, so no graph can stand in for it.
  const auto& [type, folder] = modules.front();
  if (type != "Transformer" && type != "MLMTransformer" && type != "CLIPModel") {
    return invalid(
        "{} starts with a {} module, and Weir follows only Transformer, MLMTransformer and "
        "CLIPModel",
        list.file.string(), quote(type));
  }
  if (type == "CLIPModel") text_config.pooled_output = "text_embeds";
  if (!folder.empty()) {
    text_config.folders.insert(text_config.folders.begin(), list.file.parent_path() / folder);
  }
  text_config.described = true;
  text_config.normalize = false;
  modules.erase(modules.begin());
  return modules;
}

Status read_modules(Folders folders, const ModuleList& modules, TextConfig& text_config) {
  if (!find_file(folders, "modules.json")) {
    WEIR_LET(const auto pooling, ConfigFile::find(folders, "1_Pooling/config.json"));
    return read_pooling(pooling, text_config);
  }
  bool pooled = false;
  text_config.splade.reset();  // The list has the last word.
  for (const ListedModule& module : modules) {
    const auto read = reader_of_first(module.type);
    if (read != nullptr && !std::exchange(pooled, true)) {
      const auto name = std::filesystem::path(module.folder) / "config.json";
      WEIR_LET(const auto config, ConfigFile::find(folders, name));
      if (config.file.empty()) {
        return invalid("modules.json needs {}, which is missing", name.string());
      }
      WEIR_TRY(read(config, text_config));
    } else if (module.type != "Dropout") {
      add_module(folders, module, text_config);
      text_config.normalize = module.type == "Normalize";
    }
  }
  // A request may ask for the vector without it.
  if (text_config.normalize && text_config.runnable) text_config.modules.pop_back();
  return {};
}

}  // namespace weir
