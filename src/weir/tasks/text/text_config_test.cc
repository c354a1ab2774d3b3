#include "weir/tasks/text/text_config.h"

#include "weir/base/testing.h"

namespace weir::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr std::string_view kPoolingOnly =
    R"([{"type": "sentence_transformers.models.Transformer", "path": ""},
        {"type": "sentence_transformers.models.Pooling", "path": "1_Pooling"}])";

class TextConfigs : public ::testing::Test {
 protected:
  Result<TextConfig> read(TextSettings settings = {}) {
    settings.folders = {folder.path()};
    return read_text_config(settings);
  }

  ScratchFolder folder;
};

TEST_F(TextConfigs, TakeTheLengthFromTheMostSpecificFile) {
  EXPECT_EQ(must(read()).max_length, 512);
  folder.write("config.json", R"({"max_position_embeddings": 2048, "limit": Infinity})");
  folder.write("tokenizer_config.json", R"({"model_max_length": 1000000000000000019884624838656})");
  EXPECT_EQ(must(read()).max_length, 2048);
  folder.write("tokenizer_config.json", R"({"model_max_length": 4096})");
  EXPECT_EQ(must(read()).max_length, 2048);
  folder.write("tokenizer_config.json", R"({"model_max_length": 300})");
  EXPECT_EQ(must(read()).max_length, 300);
  folder.write("sentence_bert_config.json", R"({"max_seq_length": 384})");
  EXPECT_EQ(must(read()).max_length, 384);
  EXPECT_EQ(must(read({.max_length = 1024})).max_length, 1024);
  EXPECT_THAT(error_of(read({.max_length = 2049})), HasSubstr("only 2048 positions"));
}

TEST_F(TextConfigs, KnowThatRobertaSpendsTwoPositions) {
  folder.write("config.json", R"({"model_type": "roberta", "max_position_embeddings": 514})");
  EXPECT_EQ(must(read()).max_length, 512);
  EXPECT_EQ(must(read()).first_position, 2);
}

TEST_F(TextConfigs, NormalizeUnlessTheModulesLeaveThatOut) {
  EXPECT_TRUE(must(read()).normalize);
  folder.write("modules.json", kPoolingOnly);
  EXPECT_THAT(error_of(read()), HasSubstr("needs 1_Pooling/config.json"));
  folder.write("1_Pooling/config.json", "{}");
  EXPECT_FALSE(must(read()).normalize);
  EXPECT_TRUE(must(read({.normalize = true})).normalize);
}

TEST_F(TextConfigs, ReadPoolingInTheOldSpellingAndTheNew) {
  const auto pooling_of = [&](std::string_view config) {
    folder.write("1_Pooling/config.json", config);
    return read().transform([](const TextConfig& text_config) { return text_config.pooling; });
  };
  EXPECT_THAT(must(pooling_of(R"({"pooling_mode_mean_tokens": true, "pooling_mode_cls_token": true,
                                  "pooling_mode_max_tokens": false})")),
              ElementsAre(Pooling::cls, Pooling::mean));
  EXPECT_THAT(must(pooling_of(R"({"pooling_mode": "lasttoken"})")),
              ElementsAre(Pooling::last_token));
  EXPECT_THAT(must(pooling_of(R"({"pooling_mode": ["mean", "max"]})")),
              ElementsAre(Pooling::mean, Pooling::max));
  EXPECT_THAT(must(read({.pooling = Pooling::cls})).pooling, ElementsAre(Pooling::cls));
  EXPECT_THAT(error_of(pooling_of(R"({"pooling_mode": "median"})")), HasSubstr("median"));
}

TEST_F(TextConfigs, AddTheUsersPromptsToTheModels) {
  folder.write(
      "config_sentence_transformers.json",
      R"({"prompts": {"query": "q: ", "passage": "p: "}, "default_prompt_name": "query"})");
  const TextConfig text_config = must(read({.prompts = {{"passage", "doc: "}}}));
  EXPECT_EQ(must(text_config.prompt(std::nullopt)), "q: ");
  EXPECT_EQ(must(text_config.prompt("passage")), "doc: ");
  EXPECT_THAT(error_of(text_config.prompt("title")), HasSubstr("'passage', 'query'"));
  EXPECT_THAT(error_of(read({.default_prompt_name = "title"})), HasSubstr("no prompt 'title'"));
}

TEST_F(TextConfigs, RefuseByNameWhatTheyDoNotFollow) {
  constexpr std::string_view kModule = "sentence_bert_config.json";
  constexpr std::string_view kModel = "config_sentence_transformers.json";
  constexpr std::string_view kTokenizer = "tokenizer_config.json";
  const std::vector<std::array<std::string_view, 3>> cases = {
      {kModule, R"({"from_the_future": false})", "'from_the_future'"},
      {kModule, R"({"query_length": 32})", "'query_length'"},
      {kModule, R"({"transformer_task": "fill-mask"})", "SpladePooling"},
      {kModule, R"({"config_kwargs": {"is_causal": false}})", "'is_causal'"},
      {kModule, R"({"tokenizer_args": {"src_lang": "de"}})", "'src_lang'"},
      {kModule, R"({"processing_kwargs": {"text": {"padding": "max_length"}}})", "padding"},
      {kModule, R"({"modality_config": {"text": {"method": "encode"}}})", "method"},
      {kModule, R"({"modality_config": {"message": {}}})", "needs chat_template.jinja"},
      {kModel, R"({"from_the_future": 1})", "'from_the_future'"},
      {kModel, R"({"model_type": "MultiVectorEncoder"})", "MultiVectorEncoder"},
      {kModel, R"({"truncate_dim": -1})", "truncate_dim"},
      {kTokenizer, R"({"auto_map": {"AutoTokenizer": ["mine.Tokenizer"]}})", "'auto_map'"},
      {kTokenizer, R"({"sanitize_control_tokens": true})", "'sanitize_control_tokens'"},
      {kTokenizer, R"({"chat_template": "{% if %}"})", "its chat template: syntax error"},
      {"1_Pooling/config.json", R"({"temperature": 2})", "'temperature'"},
      {"modules.json", R"([{"type": "mine.Transformer"}])", "'mine.Transformer'"},
      {"adapter_config.json", "{}", "no adapter"}};
  for (const auto& [file, content, cause] : cases) {
    folder.write(file, content);
    EXPECT_THAT(error_of(read()), HasSubstr(std::string(cause)));
    std::filesystem::remove(folder.path() / file);
  }
}

TEST_F(TextConfigs, PassOverAStrayKeyOnlyInAnOldTokenizersConfig) {
  folder.write("tokenizer_config.json", R"({"stray": 1})");
  folder.write("config.json", R"({"transformers_version": "5.40.0"})");
  EXPECT_THAT(error_of(read()), HasSubstr("'stray'"));
  folder.write("config.json", R"({"transformers_version": "4.41.2"})");
  EXPECT_TRUE(read());
  folder.write("tokenizer_config.json", R"({"src_lang": "de"})");
  EXPECT_THAT(error_of(read()), HasSubstr("'src_lang'"));
}

TEST_F(TextConfigs, UseAChatTemplateOnlyWhereSentenceTransformersWould) {
  folder.write("chat_template.jinja", "{{ messages[0].content }}{{ eos_token }}\r\n");
  folder.write("special_tokens_map.json", R"({"eos_token": {"content": "</s>"}})");
  const ChatTemplate chat = must(read()).chat.value_or(ChatTemplate());
  EXPECT_EQ(must(chat.render("", "{{ a }}", std::nullopt)), "{{ a }}</s>");
  EXPECT_THAT(error_of(chat.render("", "a", "b")), HasSubstr("the role 'document'"));
  folder.write("sentence_bert_config.json", R"({"max_seq_length": 384})");
  EXPECT_FALSE(must(read()).chat);
}

TEST_F(TextConfigs, NameTheFileAndTheKeyAtFault) {
  folder.write("config.json", R"({"max_position_embeddings": "many"})");
  EXPECT_THAT(error_of(read()), HasSubstr(R"(config.json: "max_position_embeddings" can't be)"));
  folder.write("config.json", "{\n\"a\": 1,\n}");
  EXPECT_THAT(error_of(read()), HasSubstr("config.json: not valid JSON: parse error at line 3"));
  folder.write("config.json", std::string(100'000, '[') + std::string(100'000, ']'));
  EXPECT_THAT(error_of(read()), HasSubstr("nested over 64 levels"));
}

}  // namespace
}  // namespace weir::testing
