#include "weir/tasks/ensemble/ensemble.h"

#include <future>
#include <utility>

#include "weir/base/testing.h"
#include "weir/model/ports.h"
#include "weir/tensor/testing.h"

namespace weir::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::HasSubstr;

// A model from `x` to `y` whose requests wait until the test answers them.
class Puppet final : public Servable {
 public:
  struct Asked final : Abortable {
    Request request;
    Completion done;
    bool cancelled = false;

    void abort(Error /*why*/) override { cancelled = done != nullptr; }
  };

  explicit Puppet(std::string name, DType dtype = DType::fp32)
      : Servable(make_view({std::move(name)}, "puppet",
                           {.inputs = {{{"x", dtype, {-1}}}}, .outputs = {{{"y", dtype, {-1}}}}}),
                 {}) {}

  [[nodiscard]] Status ready() const override { return {}; }
  [[nodiscard]] bool crowded() const override { return full; }

  void answer(Result<Reply> reply) { std::exchange(asked.back()->done, nullptr)(std::move(reply)); }
  void answer(double value) { answer(Reply{.outputs = {{"y", {floats({1}, {value})}}}}); }

  std::vector<std::shared_ptr<Asked>> asked;
  bool full = false;

 private:
  Result<std::shared_ptr<Abortable>> start(Request request, Completion done) override {
    WEIR_TRY(room_for({}));
    auto one = asked.emplace_back(std::make_shared<Asked>());
    one->request = std::move(request);
    one->done = std::move(done);
    return one;
  }

  [[nodiscard]] Status room_for(const Preview& /*preview*/) const override {
    return full ? fail(Code::unavailable, "the queue is full") : Status();
  }
  void drain(Time /*deadline*/) override { asked.clear(); }
  void describe(ModelReport& /*report*/) const override {}
};

EnsembleStep step(const char* model, const char* from, const char* to) {
  return {.model = model, .inputs = {{"x", from}}, .outputs = {{"y", to}}, .where = "here"};
}

// in ─▶ first ─▶ second ─▶ deep, and beside them in ─▶ side ─▶ shallow.
class EnsembleTest : public ::testing::Test {
 protected:
  void SetUp() override {
    settings.interface = {
        .inputs = {{{"in", DType::fp32, {-1}}}},
        .outputs = {{{"deep", DType::fp32, {-1}}}, {{"shallow", DType::fp32, {-1}}}}};
    settings.steps = {step("second", "middle", "deep"), step("first", "in", "middle"),
                      step("side", "in", "shallow")};
  }

  void TearDown() override {
    for (const auto& step : {first, second, side}) step->unload(Clock::now());
    if (ensemble) ensemble->unload(Time::max());  // Hangs if a request is still counted.
  }

  Result<std::unique_ptr<Servable>> make() {
    return make_ensemble({"all"}, settings, std::vector<ServableHandle>{second, first, side},
                         nullptr);
  }

  Result<RequestHandle> send(Request request = {}) {
    request.inputs = {{"in", {floats({1}, {1})}}};
    ensemble = must(make());
    return ensemble->submit(std::move(request), [this](Result<Reply> reply) {
      EXPECT_FALSE(std::exchange(completed, true));
      outcome = std::move(reply);
      ended.set_value();
    });
  }

  Settings settings;
  std::shared_ptr<Puppet> first = std::make_shared<Puppet>("first");
  std::shared_ptr<Puppet> second = std::make_shared<Puppet>("second");
  std::shared_ptr<Puppet> side = std::make_shared<Puppet>("side");
  ServableHandle ensemble;
  std::promise<void> ended;
  bool completed = false;
  Result<Reply> outcome = invalid("it has not completed");
};

TEST_F(EnsembleTest, StartsEachStepAsSoonAsItHasItsInputs) {
  must(send({.priority = 3, .timeout = 1h, .id = "mine"}));
  EXPECT_EQ(side->asked.size(), 1);
  EXPECT_TRUE(second->asked.empty());
  first->answer(2);
  const Request& passed = second->asked.at(0)->request;
  EXPECT_EQ(to_doubles(passed.inputs.at(0).value.tensor), Doubles{2});
  EXPECT_EQ(passed.priority, 3);
  EXPECT_EQ(passed.id, "mine");
  EXPECT_TRUE(passed.deadline);
  EXPECT_EQ(passed.deadline, first->asked.at(0)->request.deadline);
  second->answer(3);
  EXPECT_FALSE(completed);
  side->answer(4);
  const Reply reply = must(outcome);
  EXPECT_EQ(to_doubles(reply.outputs.at(0).value.tensor), Doubles{3});
  EXPECT_EQ(to_doubles(reply.outputs.at(1).value.tensor), Doubles{4});
}

TEST_F(EnsembleTest, RunsOnlyTheStepsThatTheOutputsNeed) {
  must(send({.outputs = {"shallow"}}));
  EXPECT_TRUE(first->asked.empty());
  side->answer(4);
  EXPECT_EQ(must(outcome).outputs.size(), 1);
}

TEST_F(EnsembleTest, EndsTheOtherStepsWhenOneFails) {
  must(send());
  side->answer(invalid("no good"));
  EXPECT_EQ(error_of(outcome), "model 'all': model 'side': no good");
  EXPECT_TRUE(first->asked.at(0)->cancelled);
  first->answer(2);
  EXPECT_TRUE(second->asked.empty());
}

TEST_F(EnsembleTest, PassesACancellationOnAndStartsNoMore) {
  must(send({.outputs = {"deep"}})).cancel();
  EXPECT_TRUE(first->asked.at(0)->cancelled);
  first->answer(2);
  EXPECT_TRUE(second->asked.empty());
  EXPECT_EQ(outcome.error().code, Code::cancelled);
}

TEST_F(EnsembleTest, EndsItsStepsWhenItsTimeIsUp) {
  must(send({.timeout = 1ms}));
  ended.get_future().wait();
  EXPECT_EQ(outcome.error().code, Code::timed_out);
  EXPECT_TRUE(first->asked.at(0)->cancelled);
  EXPECT_TRUE(side->asked.at(0)->cancelled);
}

TEST_F(EnsembleTest, HasNoRoomIfAStepThatIsSureToRunHasNone) {
  ensemble = must(make());
  EXPECT_FALSE(ensemble->crowded());
  second->full = true;
  EXPECT_TRUE(ensemble->crowded());
  EXPECT_EQ(error_of(ensemble->check_room({})), "model 'all': model 'second': the queue is full");
  EXPECT_TRUE(ensemble->check_room({.names_outputs = true}));
}

TEST_F(EnsembleTest, IsRefusedWithoutACompletionIfAFirstStepIs) {
  first->full = true;
  EXPECT_THAT(error_of(send()), HasSubstr("the queue is full"));
  side->answer(4);
  EXPECT_FALSE(completed);
}

TEST_F(EnsembleTest, RefusesStepsThatDoNotJoinUp) {
  const auto with_second_step = [&](EnsembleStep changed) {
    settings.steps[1] = std::move(changed);
    return error_of(make());
  };
  EXPECT_THAT(with_second_step(step("first", "deep", "middle")), HasSubstr("a cycle of steps"));
  EXPECT_THAT(with_second_step(step("first", "in", "other")),
              HasSubstr("nothing makes the tensor 'middle'"));
  EXPECT_THAT(with_second_step(step("first", "in", "shallow")), HasSubstr("has another source"));
  first = std::make_shared<Puppet>("first", DType::int64);
  EXPECT_THAT(with_second_step(step("first", "in", "middle")),
              HasSubstr("the tensor 'in' is FP32 [-1], but 'x' must be INT64 [-1]"));
  first = std::make_shared<Puppet>("all");
  EXPECT_THAT(error_of(make()), HasSubstr("leads back to this ensemble"));
}

}  // namespace
}  // namespace weir::testing
