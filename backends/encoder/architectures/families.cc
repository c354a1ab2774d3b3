#include "families.h"

#include <algorithm>
#include <array>
#include <span>

#include "../checkpoint/checkpoint.h"
#include "weir/base/text.h"

namespace weir::encoder {
namespace {

struct Class {
  std::string_view ending;
  Task task = Task::encode;
  Task if_wanted = task;  // Unless its head of words is wanted, it is left out.
  const char* labels_module = "classifier";
};

constexpr auto kEncoders = std::to_array<Class>({
    {"Model"},
    {"ForMaskedLM", Task::encode, Task::predict_masked},
    {"ForPreTraining", Task::encode, Task::predict_masked},
    {"ForSequenceClassification", Task::classify},
    {"ForTokenClassification", Task::classify_tokens},
    {"ForQuestionAnswering", Task::classify_tokens, Task::classify_tokens, "qa_outputs"},
});
constexpr auto kDecoders = std::to_array<Class>({
    {"Model"},
    {"ForCausalLM", Task::encode, Task::predict_next},
    {"ForSequenceClassification", Task::classify},
});
constexpr auto kTextDecoders = std::to_array<Class>({
    {"TextModel"},
    {"ForCausalLM", Task::encode, Task::predict_next},
    {"TextForSequenceClassification", Task::classify},
});
constexpr auto kImageEncoders =
    std::to_array<Class>({{"Model"}, {"ForImageClassification", Task::classify}});
constexpr auto kWhole = std::to_array<Class>({{"Model"}});
constexpr auto kTower = std::to_array<Class>({{"ModelWithProjection"}});

struct Family {
  std::string_view model_type;
  std::string_view class_prefix;
  std::span<const Class> classes;
  std::array<const char*, 2> bases;
  Architecture (*describe)(const Source&);
  bool published_with_code = false;  // That code is what the engine follows.
};

constexpr auto kFamilies = std::to_array<Family>({
    {"bert", "Bert", kEncoders, {"bert."}, bert},
    {"clip", "CLIP", kWhole, {}, clip},
    {"clip_text_model", "CLIPText", kTower, {}, clip_text},
    {"clip_vision_model", "CLIPVision", kTower, {}, clip_vision},
    {"deberta-v2", "DebertaV2", kEncoders, {"deberta."}, deberta},
    {"dinov2", "Dinov2", kImageEncoders, {"dinov2."}, dinov2},
    {"distilbert", "DistilBert", kEncoders, {"distilbert."}, distilbert},
    {"gemma3_text", "Gemma3", kTextDecoders, {"model."}, gemma3},
    {"gte", "Gte", kEncoders, {"gte.", "new."}, gte},
    {"modernbert", "ModernBert", kEncoders, {"model."}, modernbert},
    {"mpnet", "MPNet", kEncoders, {"mpnet."}, mpnet},
    {"new", "New", kEncoders, {"new."}, gte, true},
    {"nomic_bert", "NomicBert", kEncoders, {"nomic_bert.", "bert."}, nomic_bert, true},
    {"qwen3", "Qwen3", kDecoders, {"model."}, qwen3},
    {"roberta", "Roberta", kEncoders, {"roberta."}, roberta},
    {"vit", "ViT", kImageEncoders, {"vit."}, vit},
    {"xlm-roberta", "XLMRoberta", kEncoders, {"roberta."}, roberta},
});

const Family& family_of(const Config& config) {
  const auto found =
      std::ranges::find(kFamilies, config.text("model_type", ""), &Family::model_type);
  if (found != kFamilies.end()) return *found;
  config.refuse("model_type",
                "the encoder engine runs " +
                    comma_list(kFamilies, [](const Family& each) { return each.model_type; }));
}

const Class& class_of(const Config& config, const Family& family) {
  const std::vector<std::string> names = config.texts("architectures");
  if (names.empty()) return family.classes.front();
  const auto name = [&](const Class& known) {
    return std::format("{}{}", family.class_prefix, known.ending);
  };
  const auto found = std::ranges::find(family.classes, names.front(), name);
  // GTE lists a head after its encoder, which is what sentence-transformers loads.
  const bool plain = names.size() == 1 || found == family.classes.begin();
  if (found != family.classes.end() && plain) return *found;
  config.refuse("architectures", "the encoder engine runs " + comma_list(family.classes, name));
}

std::size_t count_labels(const Config& config) {
  const std::size_t named = config.object("id2label").keys().size();
  return named > 0 ? named : config.size("num_labels", 2);
}

std::string base_of(const Family& family, const Checkpoint* checkpoint) {
  for (const char* base : family.bases) {
    if (base != nullptr && checkpoint != nullptr && checkpoint->has_prefix(base)) return base;
  }
  return "";
}

}  // namespace

Architecture read_architecture(const Config& config, const Checkpoint* checkpoint,
                               const Config& wanted) {
  const Family& family = family_of(config);
  // Code of its own, whatever its type says.
  if (!family.published_with_code) config.expect("auto_map", nullptr);
  config.expect("quantization_config", nullptr);
  config.expect("pruned_heads", Json::object());
  config.expect("is_decoder", false);
  config.expect("add_cross_attention", false);
  if (family.classes.data() == kEncoders.data()) config.expect("is_causal", false);
  const Class& kind = class_of(config, family);
  Task task = kind.task;
  if (wanted.has("masked_words") || wanted.has("next_words")) {
    task = wanted.has("masked_words") ? Task::predict_masked : Task::predict_next;
    if (task != kind.if_wanted) {
      config.refuse("architectures", task == Task::predict_masked
                                         ? "SPLADE needs a ...ForMaskedLM"
                                         : "LogitScore needs a ...ForCausalLM");
    }
  }
  const bool classifies = task == Task::classify || task == Task::classify_tokens;
  return family.describe({config, wanted, base_of(family, checkpoint), task,
                          classifies ? count_labels(config) : 0, kind.labels_module, checkpoint});
}

}  // namespace weir::encoder
