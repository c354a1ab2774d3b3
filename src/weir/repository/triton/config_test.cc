#include "weir/repository/triton/config.h"

#include <utility>
#include <vector>

#include "weir/base/testing.h"
#include "weir/repository/triton/names.h"

namespace weir::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

Result<triton::Config> config_of(std::string_view text) {
  const ScratchFolder folder;
  folder.write("config.pbtxt", text);
  return triton::read_config(folder.path() / "config.pbtxt");
}

TEST(Config, BecomesSettings) {
  const triton::Config config = must(config_of(R"(
    max_batch_size: 7
    input { name: "x" data_type: TYPE_FP32 dims: [2, -1] reshape { shape: [-1, 2] } }
    instance_group [{ count: 2 }, { kind: KIND_CPU }, { count: 9 passive: true }]
    dynamic_batching {
      max_queue_delay_microseconds: 300
      default_queue_policy { max_queue_size: 5 default_timeout_microseconds: 2000 }
    })"));
  const Settings settings = must(triton::to_settings(config, {}));
  EXPECT_EQ(settings.max_batch, 7);
  EXPECT_EQ(settings.workers, 3);
  EXPECT_EQ(settings.max_delay, 300us);
  EXPECT_EQ(settings.max_queue, 5);
  EXPECT_EQ(config.scheduling.requests.timeout, 2ms);
  EXPECT_THAT(settings.hints.only_shapes.at("x"), ElementsAre(-1, -1, 2));
  EXPECT_FALSE(settings.hints.mode);
}

TEST(Config, NamesTheLineAndTheFieldOfEachFault) {
  const std::string x = R"(name: "x" data_type: TYPE_FP32)";
  const std::vector<std::pair<std::string, const char*>> cases = {
      {"\nmax_bach_size: 1", ":2: Message type \"inference.ModelConfig\" has no field"},
      {"\n\nsequence_batching { iterative_sequence: true }",
       ":3: iterative_sequence is not supported"},
      {"backend: 'dali'", ":1: backend 'dali' is not supported"},
      {"platform: 'tensorrt_plan'", ":1: platform 'tensorrt_plan' is not supported"},
      {"backend: 'pytorch' model_transaction_policy {\ndecoupled: true }",
       ":2: decoupled is not supported"},
      {"input {\n" + x, ":2: the file ends too soon"},
      {"input [{" + x + "}", ":1: the file ends too soon"},
      {"max_batch_size:", ":1: the file ends too soon"},
      {"max_batch_size: -1", ":1: max_batch_size must not be negative"},
      {"input [\n{" + x + "},\n{" + x + "}]", ":3: input 'x' is declared twice"},
      {"input [\n{" + x + "},\n{name: 'y'}]", ":3: data_type must be given"},
      {"input {" + x + "\ndims: [-2] }", ":2: dims must be"},
      {"input {" + x + " dims: [4]\nreshape { shape: [5] } }", ":2: reshape to [5] can't hold"},
      {"version_policy { latest {} }", ":1: version_policy needs num_versions"},
      {"platform: 'ensemble'", "ensemble_scheduling must have 1 to 256 steps"},
      {"instance_group { count: 2000 }", ":1: instance_group counts must add up to at most 1024"},
  };
  for (const auto& [text, message] : cases) {
    EXPECT_THAT(error_of(config_of(text)), HasSubstr(message));
  }
}

TEST(Config, KeepsEveryPathWithinTheModelsFolder) {
  for (const std::string path : {"'../x'", "'/x'", "'a/../../x'", "'a\\0b'"}) {
    for (const std::string& text :
         {"default_model_filename: " + path,
          "output { name: 'y' data_type: TYPE_FP32 label_filename: " + path + " }",
          "model_warmup { inputs { key: 'x' value { data_type: TYPE_FP32 input_data_file: " + path +
              " } } }"}) {
      EXPECT_THAT(error_of(config_of(text)), HasSubstr("must stay within the model's folder"));
    }
  }
}

TEST(Config, NotesHintsThatAreNotFollowed) {
  EXPECT_THAT(must(config_of("dynamic_batching {\npreferred_batch_size: [4] }")).notes,
              ElementsAre(HasSubstr(":2: preferred_batch_size is not followed")));
}

TEST(Labels, ReadAlikeHoweverTheyWereSaved) {
  const ScratchFolder folder;
  for (const char* text : {"a b\n\nc", "a b\n\nc\n",
                           "\xEF\xBB\xBF"
                           "a b\r\n\r\nc\r\n",
                           "a b\r\rc\r"}) {
    folder.write("labels.txt", text);
    EXPECT_THAT(must(triton::read_labels(folder.path() / "labels.txt")),
                ElementsAre("a b", "", "c"));
  }
}

TEST(Labels, MustBeText) {
  const ScratchFolder folder;
  for (const std::string& text : {std::string("caf\xE9\n"), std::string("a\0\n\0", 4)}) {
    folder.write("labels.txt", text);
    EXPECT_THAT(error_of(triton::read_labels(folder.path() / "labels.txt")),
                HasSubstr("labels.txt is not UTF-8"));
  }
}

TEST(Labels, MustNotBeEmpty) {
  const ScratchFolder folder;
  for (const char* text : {"", "\xEF\xBB\xBF\r\n"}) {
    folder.write("labels.txt", text);
    EXPECT_THAT(error_of(triton::read_labels(folder.path() / "labels.txt")),
                HasSubstr("labels.txt is empty"));
  }
}

}  // namespace
}  // namespace weir::testing
