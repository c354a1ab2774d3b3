#include "weir/repository/settings_file.h"

#include <limits>

#include "weir/base/testing.h"

namespace weir::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::HasSubstr;
using ::testing::StartsWith;

Result<Settings> parse(const std::string& text) {
  return parse_settings(text, "folder", {{.max_queue = 7}});
}

TEST(SettingsFile, ReadsAllOfVersionOne) {
  const Settings read = must(read_settings(FORMATS_FOLDER "/weir-v1.yaml", {}));
  EXPECT_EQ(std::tuple(read.max_batch, read.max_elements, read.max_queue),
            std::tuple(16, 4096, 100));
  EXPECT_EQ(std::tuple(read.split, read.overrun, read.audit), std::tuple(false, true, false));
  EXPECT_EQ(std::tuple(read.workers, read.threads), std::tuple(2, 3));
  EXPECT_EQ(std::tuple(read.max_delay, read.load_timeout, read.hints.check_timeout),
            std::tuple(2500us, 60s, 5s));
  EXPECT_EQ(std::tuple(read.hints.mode, read.hints.tolerance), std::tuple(Mode::same_shape, 1e-3));
  const InputHints x = read.hints.input("x");
  EXPECT_EQ(std::tuple(x.datatype, x.shape, x.kind, x.batch_axis),
            std::tuple(DType::fp32, Shape{-1, 8}, Kind::dense, 1U));
  EXPECT_EQ(std::tuple(x.meaning, x.padding),
            std::tuple(Meaning::mask, -std::numeric_limits<double>::infinity()));
  EXPECT_EQ(read.hints.input("values").offsets, "starts");
  EXPECT_EQ(read.hints.input("starts").form, LodForm::starts);
  EXPECT_EQ(read.hints.output("y").trim, (std::vector<std::size_t>{0, 2}));
  EXPECT_EQ(read.hints.output("boxes").offsets, "counts");
  EXPECT_EQ(read.hints.output("counts").form, LodForm::counts);
}

TEST(SettingsFile, ReadsTheKeysForTextOfVersionOne) {
  const TextSettings read = must(read_settings(FORMATS_FOLDER "/weir-v1-text.yaml", {})).text;
  EXPECT_EQ(std::tuple(read.pooling, read.normalize, read.max_length, read.truncate),
            std::tuple(Pooling::last_token, false, 128, false));
  EXPECT_EQ(read.prompts, (Prompts{{"query", "query: "}, {"passage", "passage: "}}));
  EXPECT_EQ(read.default_prompt_name, "passage");
}

TEST(SettingsFile, ReadsTheKeysForStateAndImagesOfVersionOne) {
  const Settings read = must(read_settings(FORMATS_FOLDER "/weir-v1-state.yaml", {}));
  const SequenceState& state = read.sequences.states.at(0);
  EXPECT_EQ(std::tuple(state.input, state.output, read.sequences.max_open),
            std::tuple("past", "present", 12));
  EXPECT_EQ(read.sequences.max_idle, std::chrono::milliseconds(2500));
  const ImageSettings image = read.image.value_or(ImageSettings());
  EXPECT_EQ(std::tuple(image.shortest_edge, image.filter, image.channels),
            std::tuple(256, Filter::bicubic, Channels::bgr));
  EXPECT_EQ(image.deviation, std::vector(3, 4.0));
}

TEST(SettingsFile, ReadsTheKeysForTablesOfVersionOne) {
  const auto feeds = must(read_settings(FORMATS_FOLDER "/weir-v1-tables.yaml", {})).feeds;
  const auto feed = [&](const std::string& input) {
    const FeedSettings& read = feeds.at(input);
    return std::tuple(read.table, read.keys, read.pool);
  };
  EXPECT_EQ(feed("taste"), std::tuple("tastes", "user", Pool::none));
  EXPECT_EQ(feed("topic"), std::tuple("topics", "tags", Pool::mean));
  EXPECT_EQ(feed("appeal"), std::tuple("appeals", "appeal", Pool::sum));
  EXPECT_THAT(parse("inputs: {x: {pool: sum}}").error().message, HasSubstr("need a `table`"));
}

TEST(SettingsFile, KeepsTheDefaultsThatItDoesNotMention) {
  for (const char* text : {"", "# nothing\n", "---\n", "max_batch: 4"}) {
    EXPECT_EQ(must(parse(text)).max_queue, 7) << text;
  }
}

TEST(SettingsFile, ReadsAFileAsPeopleSaveIt) {
  const Settings read =
      must(parse("\xEF\xBB\xBFMax-Batch: 010\r\nbatching: SAME_SHAPE\r\nsplit: FALSE\r\n"));
  EXPECT_EQ(std::tuple(read.max_batch, read.hints.mode, read.split),
            std::tuple(10, Mode::same_shape, false));
  EXPECT_EQ(must(parse("# old line endings\rmax_batch: 4\r")).max_batch, 4);
}

TEST(SettingsFile, NamesTheKeyAndTheLine) {
  EXPECT_THAT(
      error_of(parse("split: true\nmax_bach: 4")),
      StartsWith(
          "unknown key 'max_bach' (line 2); the keys here are: version, batching, max_batch"));
  EXPECT_THAT(error_of(parse("inputs:\n  x:\n    pad: 1")),
              StartsWith("inputs: x: unknown key 'pad' (line 3)"));
  EXPECT_EQ(error_of(parse("max_batch: 0")),
            "max_batch: must be a whole number from 1 to 65536, got '0' (line 1)");
  EXPECT_EQ(error_of(parse("split: 1\nsplit: 2")),
            "split: must be true or false, got '1' (line 1)");
  EXPECT_EQ(error_of(parse("workers: 1\nworkers: 2")), "key 'workers' is given twice (line 2)");
  EXPECT_THAT(error_of(parse("tolerance: .nan")), HasSubstr("from 0 to 1"));
  EXPECT_THAT(error_of(parse("version: 2")), HasSubstr("the only version"));
  EXPECT_THAT(error_of(parse("inputs: {x: {sample: gone.npy}}")),
              HasSubstr("can't read folder/gone.npy"));
}

TEST(SettingsFile, RefusesWhatIsNotOneMapping) {
  EXPECT_THAT(error_of(parse("- 1")), HasSubstr("got a list"));
  EXPECT_THAT(error_of(parse("a: [1")), StartsWith("not valid YAML"));
  EXPECT_THAT(error_of(parse("split: true\n---\nsplit: false")), HasSubstr("2 YAML documents"));
  EXPECT_THAT(error_of(parse(std::string(100'000, '['))), StartsWith("not valid YAML"));
}

TEST(SettingsFile, RefusesAStrayComma) {
  for (const char* text : {",", "{workers: 1},\n"}) {
    EXPECT_THAT(error_of(parse_settings(text, {}, {})), ::testing::HasSubstr("not valid YAML"));
  }
}

}  // namespace
}  // namespace weir::testing
