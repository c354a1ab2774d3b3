#include "weir/backend/plugin.h"

#include "weir/tensor/testing.h"

namespace weir::testing {
namespace {

using ::testing::HasSubstr;

Result<Plugin> open(std::string_view name) {
  return Plugin::open(name, std::vector<std::filesystem::path>{"/no/such/folder", DOUBLER_FOLDER});
}

std::unique_ptr<Engine> load_doubler() { return must(must(open("doubler")).load("model", {})); }

TEST(Plugin, WaitsForACompletionFromAnotherThread) {
  const auto worker = must(load_doubler()->make_worker());
  for (const double x : {1, 2}) {
    EXPECT_EQ(to_doubles(must(worker->run(std::vector{floats({2}, {x, -3})}, {})).at(0)),
              (Doubles{2 * x, -6}));
  }
}

TEST(Plugin, OutputsOutliveTheirWorkerAndEngine) {
  const auto outputs =
      must(must(load_doubler()->make_worker())->run(std::vector{floats({1}, {4})}, {}));
  EXPECT_EQ(to_doubles(outputs.at(0)), Doubles{8});
}

TEST(Plugin, IgnoresEntriesPastTheSizeOfAnOlderBackend) {
  const auto engine = load_doubler();
  const std::stop_source stop;
  stop.request_stop();
  EXPECT_TRUE(must(engine->make_worker())->run(std::vector{floats({1}, {1})}, stop.get_token()));
  EXPECT_THAT(error_of(engine->describe()), HasSubstr("does not show its graphs"));
}

TEST(Plugin, ReadsTheSignature) {
  const auto engine = load_doubler();
  EXPECT_EQ(engine->platform(), "doubler");
  EXPECT_EQ(engine->signature().inputs.at(0).shape(), Shape{kVariable});
  EXPECT_EQ(engine->signature().inputs.at(0).axes.at(0).name, "n");
}

TEST(Plugin, PassesOnTheBackendsReasons) {
  EXPECT_EQ(error_of(must(open("doubler")).load("corrupt.bin", {})), "corrupt.bin is corrupt");
  EXPECT_EQ(error_of(must(load_doubler()->make_worker())->run(std::vector{Tensor()}, {})),
            "the list is empty");
}

TEST(Plugin, SaysWhereItLookedForAMissingOne) {
  EXPECT_THAT(error_of(open("absent")), HasSubstr("no libweir_absent.so in /no/such/folder"));
}

}  // namespace
}  // namespace weir::testing
