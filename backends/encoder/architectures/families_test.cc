#include "families.h"

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <regex>
#include <set>

#include "../../support/failure.h"

namespace weir::encoder {
namespace {

// Every word that the architectures' sources quote, so every key that they read.
std::set<std::string> quoted_words() {
  const std::regex quoted(R"re("([a-zA-Z_0-9-]+)")re");
  std::set<std::string> words;
  for (const auto& entry : std::filesystem::directory_iterator(ARCHITECTURES_FOLDER)) {
    std::ifstream file(entry.path());
    for (std::string line; std::getline(file, line);) {
      for (std::sregex_iterator at(line.begin(), line.end(), quoted), end; at != end; ++at) {
        words.insert((*at)[1]);
      }
    }
  }
  return words;
}

bool is_refused(const Json& config, const Json& wanted) try {
  read_architecture(Config(config), nullptr, Config(wanted));
  return false;
} catch (const backend::Failure&) {
  return true;
}

// GCC 15 destroys a member twice if it is in bare braces, and a later member's initializer throws.
// Naming the member's type avoids that.
TEST(Architectures, RefuseABadValueOfAnyKeyWithoutCrashing) {
  constexpr auto kPrefixes = std::to_array<std::pair<const char*, const char*>>({
      {"bert", "Bert"},
      {"clip", "CLIP"},
      {"clip_text_model", "CLIPText"},
      {"clip_vision_model", "CLIPVision"},
      {"deberta-v2", "DebertaV2"},
      {"dinov2", "Dinov2"},
      {"distilbert", "DistilBert"},
      {"gemma3_text", "Gemma3"},
      {"gte", "Gte"},
      {"modernbert", "ModernBert"},
      {"mpnet", "MPNet"},
      {"nomic_bert", "NomicBert"},
      {"qwen3", "Qwen3"},
      {"roberta", "Roberta"},
      {"vit", "ViT"},
  });
  const std::set<std::string> words = quoted_words();
  for (const auto& [type, prefix] : kPrefixes) {
    int refusals = 0;
    for (const std::string& ending : words) {
      Json config = {{"model_type", type},         {"architectures", {prefix + ending}},
                     {"num_hidden_layers", 2U},    {"n_layers", 2U},
                     {"relative_attention", true}, {"pos_att_type", "p2c|c2p"},
                     {"conv_kernel_size", 3U}};
      Json wanted = Json::object();
      if (ending == "ForMaskedLM") wanted["masked_words"] = "highest";
      if (ending == "ForCausalLM") wanted["next_words"] = {1U, 2U};
      if (is_refused(config, wanted)) continue;
      for (const std::string& key : words) {
        Json bad = config;
        bad[key] = Json::array({Json::object()});
        if (std::string_view(type) == "clip") {
          bad = {{"model_type", type}, {"text_config", bad}, {"vision_config", bad}};
        }
        refusals += is_refused(bad, wanted) ? 1 : 0;
      }
    }
    EXPECT_GT(refusals, 5) << type;
  }
}

}  // namespace
}  // namespace weir::encoder
