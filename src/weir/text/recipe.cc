#include "weir/text/recipe.h"

#include <algorithm>
#include <ranges>

#include "weir/base/text.h"
#include "weir/text/config_file.h"

namespace weir {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMaxLabels = 1 << 20;

// In the order of Pooling: sentence-transformers' names, and the keys that it wrote before them.
constexpr std::array<std::string_view, 6> kModes = {
    "cls", "max", "mean", "mean_sqrt_len_tokens", "weightedmean", "lasttoken"};
constexpr std::array<const char*, 6> kModeKeys = {
    "pooling_mode_cls_token",           "pooling_mode_max_tokens",
    "pooling_mode_mean_tokens",         "pooling_mode_mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens", "pooling_mode_lasttoken"};

// Families whose positions start after the padding token's id.
constexpr std::array<std::string_view, 6> kOffsetFamilies = {
    "roberta", "xlm-roberta", "xlm-roberta-xl", "camembert", "longformer", "mpnet"};

Status read_labels(const ConfigFile& model, Recipe& recipe) {
  std::vector<std::string> architectures;
  std::string problem;
  std::map<std::string, Json> names;
  WEIR_TRY(model.read("architectures", architectures));
  WEIR_TRY(model.read("problem_type", problem));
  WEIR_TRY(model.read("id2label", names));
  recipe.classifies = std::ranges::any_of(
      architectures, [](const std::string& name) { return name.ends_with("Classification"); });
  recipe.multi_label = problem == "multi_label_classification";
  for (const auto& [key, name] : names) {
    const auto index = parse_number<std::size_t>(key);
    if (!index || *index >= kMaxLabels) return model.wrong("id2label");
    recipe.labels.resize(std::max(recipe.labels.size(), *index + 1));
    recipe.labels[*index] = name.is_string() ? name.get<std::string>() : name.dump();
  }
  return {};
}

// The most tokens that the model has positions for, if its config says.
Result<std::optional<std::int64_t>> read_positions(const ConfigFile& model, Recipe& recipe) {
  std::string family;
  WEIR_TRY(model.read("model_type", family));
  if (std::ranges::contains(kOffsetFamilies, family)) {
    std::uint16_t padding_id = 1;
    WEIR_TRY(model.read("pad_token_id", padding_id));
    recipe.first_position = padding_id + 1;
  }
  std::optional<std::int64_t> positions;
  WEIR_TRY(model.read_length("n_positions", positions));
  WEIR_TRY(model.read_length("max_position_embeddings", positions));
  return positions.transform([&](std::int64_t count) { return count - recipe.first_position; });
}

Status read_length(const TextSettings& settings, const ConfigFile& model, Recipe& recipe) {
  WEIR_LET(const auto positions, read_positions(model, recipe));
  std::optional<std::int64_t> length = positions;
  WEIR_LET(const ConfigFile tokenizer, ConfigFile::find(settings.folders, "tokenizer_config.json"));
  WEIR_TRY(tokenizer.read_length("model_max_length", length));
  if (positions) length = std::min(length, positions);
  for (const char* family :
       {"bert", "roberta", "distilbert", "camembert", "albert", "xlm-roberta", "xlnet"}) {
    WEIR_LET(const ConfigFile module,
             ConfigFile::find(settings.folders, std::format("sentence_{}_config.json", family)));
    WEIR_TRY(module.read_length("max_seq_length", length));
    WEIR_TRY(module.read("do_lower_case", recipe.lowercase));
  }
  if (positions && settings.max_length > positions) {
    return invalid("the maximum length is set to {}, but {} gives the model only {} positions",
                   settings.max_length.value_or(0), model.file.string(), *positions);
  }
  recipe.max_length = settings.max_length.value_or(length.value_or(recipe.max_length));
  return {};
}

Status read_pooling(const ConfigFile& pooling, Recipe& recipe) {
  WEIR_TRY(pooling.read("include_prompt", recipe.pool_prompt));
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
    recipe.pooling.push_back(static_cast<Pooling>(known - kModes.begin()));
  }
  return {};
}

// Only the graph can stand in for one that Weir can't run, so that is no failure yet.
void add_module(Folders folders, const std::string& type, const std::string& folder, bool pooled,
                Recipe& recipe) {
  auto module =
      pooled ? read_module(folders, type, folder) : invalid("it does not follow a Pooling module");
  if (module) {
    recipe.modules.push_back(*std::move(module));
  } else if (recipe.runnable) {
    recipe.runnable = invalid("modules.json has a {} module that Weir can't run: {}", quote(type),
                              module.error().message);
  }
}

Status read_modules(Folders folders, Recipe& recipe) {
  WEIR_LET(const ConfigFile modules, ConfigFile::find(folders, "modules.json"));
  std::string pooling_folder = "1_Pooling";
  bool pools = false;
  recipe.normalize = modules.file.empty();
  for (const Json& entry : modules.root) {
    const ConfigFile module{modules.file, entry};
    std::string type;
    std::string folder;
    WEIR_TRY(module.read("type", type));
    WEIR_TRY(module.read("path", folder));
    const std::string name = type.substr(type.rfind('.') + 1);
    if (name.empty()) return invalid("{}: a module has no \"type\"", modules.file.string());
    if (name == "Pooling") {
      pools = true;
      pooling_folder = folder;
    } else if (name != "Transformer" && name != "Dropout") {
      add_module(folders, name, fs::path(folder).filename(), pools, recipe);
      recipe.normalize = name == "Normalize";
    }
  }
  // A request may ask for the vector without it.
  if (recipe.normalize && recipe.runnable && !recipe.modules.empty()) recipe.modules.pop_back();
  const fs::path name = fs::path(pooling_folder).filename() / "config.json";
  WEIR_LET(const ConfigFile pooling, ConfigFile::find(folders, name));
  if (pools && pooling.file.empty()) {
    return invalid("{} needs {}, which is missing", modules.file.string(), name.string());
  }
  return read_pooling(pooling, recipe);
}

Status read_prompts(const TextSettings& settings, Recipe& recipe) {
  WEIR_LET(const ConfigFile config,
           ConfigFile::find(settings.folders, "config_sentence_transformers.json"));
  std::string name;
  WEIR_TRY(config.read("prompts", recipe.prompts));
  WEIR_TRY(config.read("default_prompt_name", name));
  for (const auto& [key, text] : settings.prompts) recipe.prompts[key] = text;
  name = settings.default_prompt_name.value_or(name);
  if (!name.empty()) recipe.default_prompt_name = name;
  WEIR_TRY(recipe.prompt(std::nullopt));
  return {};
}

}  // namespace

Result<std::string> Recipe::prompt(const std::optional<std::string>& name) const {
  const auto& wanted = name ? name : default_prompt_name;
  if (!wanted) return "";
  if (const auto found = prompts.find(*wanted); found != prompts.end()) return found->second;
  if (prompts.empty()) return invalid("there is no prompt {}; the model has none", quote(*wanted));
  return invalid("there is no prompt {}; the prompts are: {}", quote(*wanted),
                 comma_list(prompts | std::views::keys, quote));
}

std::string Recipe::label(std::size_t index) const {
  const bool named = index < labels.size() && !labels[index].empty();
  return named ? labels[index] : std::format("LABEL_{}", index);
}

Result<Recipe> read_recipe(const TextSettings& settings) {
  Recipe recipe{.truncate = settings.truncate};
  WEIR_LET(const ConfigFile model, ConfigFile::find(settings.folders, "config.json"));
  WEIR_TRY(read_labels(model, recipe));
  WEIR_TRY(read_length(settings, model, recipe));
  WEIR_TRY(read_modules(settings.folders, recipe));
  WEIR_TRY(read_prompts(settings, recipe));
  if (settings.pooling) recipe.pooling = {*settings.pooling};
  recipe.normalize = settings.normalize.value_or(recipe.normalize);
  return recipe;
}

}  // namespace weir
