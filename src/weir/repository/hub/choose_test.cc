#include "weir/repository/hub/choose.h"

#include "weir/base/testing.h"

namespace weir::hub {
namespace {

using ::testing::ElementsAre;
using ::testing::EndsWith;
using testing::error_of;
using ::testing::HasSubstr;
using testing::must;
using Paths = std::vector<std::string>;

Listing listing_of(const Paths& paths) {
  Listing listing;
  for (const std::string& path : paths) listing.push_back({path});
  return listing;
}

Result<Choice> choose_among(const Paths& paths, const std::optional<std::string>& wanted = {}) {
  return choose(listing_of(paths), "owner/name", wanted);
}

std::string model_among(const Paths& paths, const std::optional<std::string>& wanted = {}) {
  return must(choose_among(paths, wanted)).model.path;
}

Paths paths_of(const Listing& listing) {
  Paths paths;
  for (const File& file : listing) paths.push_back(file.path);
  return paths;
}

TEST(Choose, PrefersTheUsualNamesAndThenTheOnlyFile) {
  EXPECT_EQ(model_among({"a.onnx", "onnx/model.onnx", "model.onnx"}), "model.onnx");
  EXPECT_EQ(model_among({"a.onnx", "onnx/model.onnx"}), "onnx/model.onnx");
  EXPECT_EQ(model_among({"README.md", "deep/er/A.ONNX"}), "deep/er/A.ONNX");
}

TEST(Choose, TakesTheFileAskedForWithOrWithoutItsFolder) {
  const Paths paths{"onnx/model.onnx", "onnx/int8.onnx"};
  EXPECT_EQ(model_among(paths, "int8.onnx"), "onnx/int8.onnx");
  EXPECT_EQ(model_among(paths, "onnx/int8.onnx"), "onnx/int8.onnx");
  EXPECT_THAT(error_of(choose_among({"a.onnx"}, "b.onnx")),
              HasSubstr("'b.onnx' is not among the model's ONNX files: 'a.onnx'"));
}

TEST(Choose, ListsTheCandidatesWithinReason) {
  EXPECT_THAT(error_of(choose_among({"a.onnx", "b.onnx", "c.bin"})),
              EndsWith("--model-file: 'a.onnx', 'b.onnx'"));
  EXPECT_THAT(error_of(choose_among(Paths(100, "a.onnx"))), EndsWith("'a.onnx' and 70 more"));
}

TEST(Choose, SaysHowToExport) {
  EXPECT_THAT(error_of(choose_among({"model.safetensors"})),
              HasSubstr("optimum-cli export onnx --model owner/name FOLDER"));
}

TEST(Choose, TakesSettingsFromTheRootAndTheModelsFolder) {
  const Choice choice = must(
      choose_among({"onnx/model.onnx", "onnx/tokenizer.json", "openvino/config.json",
                    "1_Pooling/config.json", "2_Dense/model.safetensors", "2_Dense/old/config.json",
                    "sentence_bert_config.json", "data_config.json", "vocab.txt"}));
  EXPECT_THAT(
      paths_of(choice.files()),
      ElementsAre("onnx/tokenizer.json", "1_Pooling/config.json", "2_Dense/model.safetensors",
                  "sentence_bert_config.json", "onnx/model.onnx"));
}

TEST(Choose, TakesAVocabularyOnlyWhereThereIsNoTokenizer) {
  const Listing listing = listing_of(
      {"config.json", "vocab.txt", "model.safetensors", "onnx/model.onnx", "onnx/tokenizer.json"});
  EXPECT_THAT(paths_of(choose_checkpoint(listing, {}).value_or(Choice()).files()),
              ElementsAre("config.json", "vocab.txt", "model.safetensors"));
  EXPECT_THAT(paths_of(must(choose(listing, "owner/name", {})).files()),
              ElementsAre("config.json", "onnx/tokenizer.json", "onnx/model.onnx"));
}

TEST(Choose, TakesTheFirstModulesSettingsButNotItsWeights) {
  const Choice choice =
      must(choose_among({"model.onnx", "0_Transformer/model.safetensors",
                         "0_Transformer/sentence_bert_config.json", "2_Dense/model.safetensors"}));
  EXPECT_THAT(paths_of(choice.settings),
              ElementsAre("0_Transformer/sentence_bert_config.json", "2_Dense/model.safetensors"));
}

}  // namespace
}  // namespace weir::hub
