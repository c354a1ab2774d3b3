#include "families.h"

#include <algorithm>
#include <array>

#include "../checkpoint/checkpoint.h"
#include "../layers/activation.h"
#include "weir/base/text.h"

namespace weir::encoder {
namespace {

struct Family {
  std::string_view model_type;
  std::string_view class_prefix;
  const char* base;
  Architecture (*describe)(const Source&);
};

constexpr auto kFamilies = std::to_array<Family>({
    {"bert", "Bert", "bert.", bert},
    {"distilbert", "DistilBert", "distilbert.", distilbert},
    {"modernbert", "ModernBert", "model.", modernbert},
    {"mpnet", "MPNet", "mpnet.", mpnet},
    {"roberta", "Roberta", "roberta.", roberta},
    {"xlm-roberta", "XLMRoberta", "roberta.", roberta},
});

// A head that was only for pre-training is left out, as sentence-transformers leaves it out.
constexpr auto kClasses = std::to_array<std::pair<std::string_view, Task>>({
    {"Model", Task::encode},
    {"ForMaskedLM", Task::encode},
    {"ForPreTraining", Task::encode},
    {"ForSequenceClassification", Task::classify_sequence},
    {"ForTokenClassification", Task::classify_tokens},
});

const Family& family_of(const Config& config) {
  const auto found =
      std::ranges::find(kFamilies, config.text("model_type", ""), &Family::model_type);
  if (found != kFamilies.end()) return *found;
  config.refuse("model_type",
                "the encoder engine runs " +
                    comma_list(kFamilies, [](const Family& each) { return each.model_type; }));
}

Task task_of(const Config& config, const Family& family) {
  const std::vector<std::string> classes = config.texts("architectures");
  if (classes.empty()) return Task::encode;
  const auto name = [&](const auto& known) {
    return std::format("{}{}", family.class_prefix, known.first);
  };
  const auto found = std::ranges::find(kClasses, classes.front(), name);
  if (found != kClasses.end() && classes.size() == 1) return found->second;
  config.refuse("architectures", "the encoder engine runs " + comma_list(kClasses, name));
}

std::size_t count_labels(const Config& config) {
  const std::size_t named = config.object("id2label").keys().size();
  return named > 0 ? named : config.size("num_labels", 2);
}

}  // namespace

std::size_t Source::vocabulary(std::size_t otherwise) const {
  return config.size("vocab_size", otherwise, 1 << 24);
}

std::size_t Source::positions(std::size_t otherwise) const {
  return config.size("max_position_embeddings", otherwise, 1 << 17);
}

std::size_t Source::layers(const char* key, std::size_t otherwise) const {
  return config.size(key, otherwise, 256);
}

std::size_t Source::heads(const char* key, std::size_t width) const {
  const std::size_t count = config.size(key, 12);
  if (width % count != 0) config.refuse(key, std::format("it must divide the width, {}", width));
  return count;
}

std::string Source::activation(const char* key) const {
  std::string name = config.text(key, "gelu");
  if (!Activation::known(name)) config.refuse(key, "the encoder engine has no such activation");
  return name;
}

LinearSpec Source::classifier(std::size_t width, const char* module) const {
  return {{module}, width, labels};
}

Architecture read_architecture(const Config& config, const Checkpoint* checkpoint) {
  const Family& family = family_of(config);
  config.expect("auto_map", nullptr);  // Code of its own, whatever its type says.
  config.expect("quantization_config", nullptr);
  config.expect("pruned_heads", Json::object());
  config.expect("is_decoder", false);
  config.expect("is_causal", false);
  config.expect("add_cross_attention", false);
  const bool prefixed = checkpoint != nullptr && checkpoint->has_prefix(family.base);
  const Task task = task_of(config, family);
  return family.describe(
      {config, prefixed ? family.base : "", task, task == Task::encode ? 0 : count_labels(config)});
}

}  // namespace weir::encoder
