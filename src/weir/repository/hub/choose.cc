#include "weir/repository/hub/choose.h"

#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <functional>
#include <ranges>

#include "weir/base/text.h"
#include "weir/repository/hub/external_weights.h"

namespace weir::hub {
namespace {

bool is_onnx(const File& file) { return lower(file.path).ends_with(".onnx"); }

std::string_view name_of(const File& file) {
  return std::string_view(file.path).substr(file.path.rfind('/') + 1);
}

// With its slash, or empty at the root.
std::string folder_of(const File& file) { return file.path.substr(0, file.path.rfind('/') + 1); }

bool matches(std::string_view text, const char* pattern) {
  return fnmatch(pattern, std::string(text).c_str(), FNM_PATHNAME) == 0;
}

bool is_tokenizer(const File& file) { return name_of(file) == "tokenizer.json"; }

bool is_vocabulary(const File& file) {
  constexpr std::array<std::string_view, 3> kNames = {"vocab.txt", "vocab.json", "merges.txt"};
  return std::ranges::contains(kNames, name_of(file));
}

// At the root or in the model's folder, or in a module's folder under either.
bool is_setting(const File& file, const std::string& model_folder) {
  constexpr std::array kPatterns{"adapter_config.json",
                                 "added_tokens.json",
                                 "chat_template.jinja",
                                 "config.json",
                                 "config_sentence_transformers.json",
                                 "modules.json",
                                 "preprocessor_config.json",
                                 "processor_config.json",
                                 "sentence_*_config.json",
                                 "special_tokens_map.json",
                                 "tokenizer.json",
                                 "tokenizer_config.json"};
  std::string folder = folder_of(file);
  if (folder.starts_with(model_folder)) folder.erase(0, model_folder.size());
  // Module 0 is the network itself.
  if (name_of(file) == "model.safetensors") return matches(folder, "[1-9]*_*/");
  return (folder.empty() || matches(folder, "[0-9]*_*/")) &&
         (is_vocabulary(file) ||
          std::ranges::any_of(kPatterns, std::bind_front(matches, name_of(file))));
}

Choice with_settings(const File& model, const Listing& listing) {
  Choice choice{model};
  std::ranges::copy_if(listing, std::back_inserter(choice.settings),
                       [&](const File& file) { return is_setting(file, folder_of(model)); });
  if (std::ranges::any_of(choice.settings, is_tokenizer)) {
    std::erase_if(choice.settings, is_vocabulary);
  }
  return choice;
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
  if (model_file && model_file->contains(".safetensors")) {
    return fail(Code::not_found, "the model has no {} with a config.json beside it",
                quote(*model_file));
  }
  if (models.empty()) {
    return fail(Code::not_found,
                "the model has no ONNX file, and no safetensors that Weir can run. If it has "
                "a pytorch_model.bin, transformers' `save_pretrained` writes those. Or export it "
                "with `pip install 'optimum-onnx[onnxruntime]'` and "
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

bool Choice::has_tokenizer() const {
  return std::ranges::any_of(settings, is_tokenizer) ||
         std::ranges::any_of(settings, is_vocabulary);
}

bool export_can_do_without(const File& setting) {
  constexpr std::array<std::string_view, 5> kNames = {
      "added_tokens.json", "model.safetensors", "preprocessor_config.json", "processor_config.json",
      "special_tokens_map.json"};
  return is_vocabulary(setting) || std::ranges::contains(kNames, name_of(setting));
}

std::optional<Choice> choose_checkpoint(const Listing& listing,
                                        const std::optional<std::string>& model_file) {
  const auto find = [&](std::string_view path) {
    return std::ranges::find(listing, path, &File::path);
  };
  auto model = find(model_file.value_or("model.safetensors"));
  // That name stands for the shards too.
  if (model == listing.end()) {
    model = find(model_file.value_or("model.safetensors") + ".index.json");
  }
  if (model == listing.end() || find(folder_of(*model) + "config.json") == listing.end() ||
      !(model->path.ends_with(".safetensors") || is_shard_index(*model))) {
    return std::nullopt;
  }
  return with_settings(*model, listing);
}

Result<Choice> choose(const Listing& listing, std::string_view repository,
                      const std::optional<std::string>& model_file) {
  WEIR_LET(const File model, choose_model(listing, repository, model_file));
  return with_settings(model, listing);
}

}  // namespace weir::hub
