#include "weir/backend/plugin.h"

#include <csignal>

#include "weir/base/crash.h"
#include "weir/tensor/testing.h"

namespace weir::testing {
namespace {

using ::testing::HasSubstr;

Result<Plugin> open(std::string_view name) {
  return Plugin::find(name, std::vector<std::filesystem::path>{"/no/such/folder", DOUBLER_FOLDER})
      .and_then(Plugin::open);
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

TEST(Plugin, RefusesABackendThatIgnoresTheDevice) {
  const LoadOptions options{.parallelism = {.devices = {{Device::Type::cuda, 1}}}};
  EXPECT_EQ(error_of(must(open("doubler")).load("model", options)),
            "on cuda:1: the backend can't run a model there");
}

std::unique_ptr<Engine> load_on_gpus(std::string_view devices) {
  const Parallelism parallelism{.workers = 4,
                                .devices = parse_devices(devices).value_or(Devices())};
  return must(must(open("pretender")).load("model", {parallelism}));
}

TEST(Plugin, PutsWorkersOnEachDeviceInTurn) {
  const auto engine = load_on_gpus("cuda:5,2");
  EXPECT_TRUE(engine->signature().replays_shapes);
  for (const double device : {5, 2, 5, 2}) {
    const auto worker = must(engine->make_worker());
    EXPECT_EQ(to_doubles(must(worker->run(std::vector{floats({2}, {0, 0})}, {})).at(0)),
              (Doubles{device, 0}));
  }
}

TEST(Plugin, LendsTheBackendsMemoryForInputs) {
  const auto worker = must(load_on_gpus("cuda")->make_worker());
  TensorBuilder input(DType::fp32, {2}, worker->allocator());
  EXPECT_EQ(to_doubles(must(worker->run(std::vector{std::move(input).finish()}, {})).at(0)),
            (Doubles{0, 1}));
  EXPECT_FALSE(must(load_doubler()->make_worker())->allocator());
}

TEST(Plugin, ReachesATensorOnADeviceThroughItsBackend) {
  Summary summary;
  Doubles fetched(2);
  const auto twin = must(load_on_gpus("cuda:7")->load_twin(View::graph, [&](const Operator& ran) {
    const OnDevice device = ran.outputs.at(0).device.value_or(OnDevice());
    summary = must(device.summarize());
    decode(must(device.fetch()), 0, fetched);
  }));
  ASSERT_TRUE(twin->run(std::vector{floats({2}, {0, 0})}, {}));
  EXPECT_EQ(summary.finite.value_or(Summary::Finite()).norm, 3);
  EXPECT_EQ(summary.first_nan, 1);
  EXPECT_EQ(summary.first_inf, std::nullopt);
  EXPECT_EQ(fetched, (Doubles{7, 0}));
}

void load_and_run_13(const char* file) {
  explain_crashes();
  const auto engine = must(must(open("doubler")).load(file, {.name = "m"}));
  std::ignore = must(engine->make_worker())->run(std::vector{floats({13}, Doubles(13))}, {});
}

TEST(PluginDeathTest, NamesTheModelThatCrashed) {
  EXPECT_EXIT(load_and_run_13("fatal.bin"), ::testing::KilledBySignal(SIGABRT),
              "the backend aborted in model 'm' .fatal.bin.");
  EXPECT_EXIT(load_and_run_13("m.bin"), ::testing::KilledBySignal(SIGSEGV),
              "a thread crashed while a backend ran model 'm'");
}

TEST(Plugin, SaysWhereItLookedForAMissingOne) {
  EXPECT_THAT(error_of(open("absent")), HasSubstr("no libweir_absent.so in /no/such/folder"));
}

}  // namespace
}  // namespace weir::testing
