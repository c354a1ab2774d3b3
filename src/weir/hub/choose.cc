#include "weir/hub/choose.h"

#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <functional>
#include <ranges>

#include "weir/base/text.h"

namespace weir::hub {
namespace {

bool is_onnx(const File& file) { return lower(file.path).ends_with(".onnx"); }

bool matches(const std::string& path, const char* pattern) {
  return fnmatch(pattern, path.c_str(), FNM_PATHNAME) == 0;
}

bool is_settings(std::string_view path) {
  constexpr std::array kPatterns{"config.json",
                                 "tokenizer.json",
                                 "tokenizer_config.json",
                                 "modules.json",
                                 "sentence_*_config.json",
                                 "config_sentence_transformers.json",
                                 "[0-9]*_*/config.json",
                                 "[0-9]*_*/model.safetensors",
                                 "special_tokens_map.json",
                                 "chat_template.jinja"};
  return std::ranges::any_of(kPatterns, std::bind_front(matches, std::string(path)));
}

// At the root, or in the model's folder.
bool is_settings_of(std::string_view model, std::string_view path) {
  const std::string_view folder = model.substr(0, model.rfind('/') + 1);
  return is_settings(path) || (path.starts_with(folder) && is_settings(path.substr(folder.size())));
}

std::string names(const Listing& models) {
  constexpr std::size_t kMost = 30;
  const std::string list =
      comma_list(models | std::views::take(kMost), [](auto& file) { return quote(file.path); });
  return models.size() > kMost ? std::format("{} and {} more", list, models.size() - kMost) : list;
}

Result<File> choose_model(const Listing& listing, std::string_view repository,
                          const std::optional<std::string>& model_file) {
  const auto models = listing | std::views::filter(is_onnx) | std::ranges::to<Listing>();
  if (models.empty()) {
    return fail(Code::not_found,
                "the model has no ONNX file. Export one with "
                "`pip install 'optimum-onnx[onnxruntime]'` and "
                "`optimum-cli export onnx --model {0} FOLDER` (for a reranker, add "
                "`--task text-classification`), add the pooling and length that the export leaves "
                "out with `hf download {0} --include '*.json' --local-dir FOLDER`, then run "
                "`weir serve FOLDER`",
                repository);
  }
  const std::string wanted = model_file.value_or("model.onnx");
  for (const std::string& path : {wanted, "onnx/" + wanted}) {
    const auto found = std::ranges::find(models, path, &File::path);
    if (found != models.end()) return *found;
  }
  if (model_file) {
    return fail(Code::not_found, "--model-file {} is not among the model's ONNX files: {}",
                quote(*model_file), names(models));
  }
  if (models.size() == 1) return models.front();
  return invalid("the model has several ONNX files; choose one with --model-file: {}",
                 names(models));
}

}  // namespace

Listing Choice::files() const {
  Listing all = settings;
  all.append_range(weights);
  all.push_back(model);
  return all;
}

std::optional<Choice> choose_checkpoint(const Listing& listing,
                                        const std::optional<std::string>& model_file) {
  const auto find = [&](std::string_view path) {
    return std::ranges::find(listing, path, &File::path);
  };
  auto model = find(model_file.value_or("model.safetensors"));
  if (model == listing.end() && !model_file) model = find("model.safetensors.index.json");
  if (model == listing.end() || !model->path.contains(".safetensors") || is_onnx(*model))
    return std::nullopt;
  const std::string folder = model->path.substr(0, model->path.rfind('/') + 1);
  if (find(folder + "config.json") == listing.end()) return std::nullopt;

  Choice choice{*model};
  for (const File& file : listing) {
    const bool shard = file.path.starts_with(folder) &&
                       matches(file.path.substr(folder.size()), "model*-of-*.safetensors");
    if (shard && model->path.ends_with(".json")) choice.weights.push_back(file);
    if (is_settings_of(model->path, file.path)) choice.settings.push_back(file);
  }
  return choice;
}

Result<Choice> choose(const Listing& listing, std::string_view repository,
                      const std::optional<std::string>& model_file) {
  Choice choice;
  WEIR_LET(choice.model, choose_model(listing, repository, model_file));
  for (const File& file : listing) {
    if (is_settings_of(choice.model.path, file.path)) choice.settings.push_back(file);
  }
  return choice;
}

}  // namespace weir::hub
