#include "weir/tasks/ensemble/ensemble.h"

#include <deque>
#include <utility>

#include "weir/base/testing.h"
#include "weir/tensor/testing.h"

namespace weir::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::HasSubstr;

// A model from `x` to `y` whose requests wait until the test answers them.
class Puppet final : public Servable {
 public:
  struct Asked {
    Request request;
    Completion done;
    std::stop_source cancelled;
  };

  explicit Puppet(std::string name, DType dtype = DType::fp32)
      : Servable({.name = std::move(name),
                  .inputs = {{"x", dtype, {-1}}},
                  .outputs = {{"y", dtype, {-1}}}}) {}

  Result<RequestHandle> submit(Request request, Completion done) override {
    if (full) return fail(Code::unavailable, "the queue is full");
    return RequestHandle(asked.emplace_back(std::move(request), std::move(done)).cancelled);
  }

  [[nodiscard]] ModelReport report() const override { return {}; }

  void answer(Result<Reply> reply) { std::exchange(asked.back().done, nullptr)(std::move(reply)); }
  void answer(double value) { answer(Reply{.outputs = {{"y", {floats({1}, {value})}}}}); }

  std::deque<Asked> asked;
  bool full = false;
};

triton::Step step(const char* model, const char* from, const char* to) {
  return {.model = model, .inputs = {{"x", from}}, .outputs = {{"y", to}}, .where = "here"};
}

// in ─▶ first ─▶ second ─▶ deep, and beside them in ─▶ side ─▶ shallow.
class EnsembleTest : public ::testing::Test {
 protected:
  void SetUp() override {
    const ScratchFolder folder;
    folder.write("config.pbtxt", R"(
      input { name: "in" data_type: TYPE_FP32 dims: -1 }
      output [{ name: "deep" data_type: TYPE_FP32 dims: -1 },
              { name: "shallow" data_type: TYPE_FP32 dims: -1 }]
      ensemble_scheduling { step {} })");
    config = must(triton::read_config(folder.path() / "config.pbtxt"));
    config.steps = {step("second", "middle", "deep"), step("first", "in", "middle"),
                    step("side", "in", "shallow")};
  }

  Result<ServableHandle> make() {
    return make_ensemble({"all"}, config, std::vector<ServableHandle>{second, first, side},
                         requests, nullptr);
  }

  Result<RequestHandle> send(Request request = {}) {
    request.inputs = {{"in", {floats({1}, {1})}}};
    return must(make())->submit(std::move(request), [this](Result<Reply> reply) {
      EXPECT_FALSE(std::exchange(completed, true));
      outcome = std::move(reply);
    });
  }

  triton::Config config;
  std::shared_ptr<Puppet> first = std::make_shared<Puppet>("first");
  std::shared_ptr<Puppet> second = std::make_shared<Puppet>("second");
  std::shared_ptr<Puppet> side = std::make_shared<Puppet>("side");
  std::shared_ptr<WaitGroup> requests = std::make_shared<WaitGroup>();
  bool completed = false;
  Result<Reply> outcome = invalid("it has not completed");
};

TEST_F(EnsembleTest, StartsEachStepAsSoonAsItHasItsInputs) {
  must(send({.priority = 3, .timeout = 1h, .id = "mine"}));
  EXPECT_EQ(side->asked.size(), 1);
  EXPECT_TRUE(second->asked.empty());
  first->answer(2);
  const Request& passed = second->asked.at(0).request;
  EXPECT_EQ(to_doubles(passed.inputs.at(0).value.tensor), Doubles{2});
  EXPECT_EQ(passed.priority, 3);
  EXPECT_EQ(passed.id, "mine");
  EXPECT_TRUE(passed.timeout);
  EXPECT_LE(passed.timeout, first->asked.at(0).request.timeout);
  second->answer(3);
  EXPECT_FALSE(completed);
  side->answer(4);
  const Reply reply = must(outcome);
  EXPECT_EQ(to_doubles(reply.outputs.at(0).value.tensor), Doubles{3});
  EXPECT_EQ(to_doubles(reply.outputs.at(1).value.tensor), Doubles{4});
  requests->wait();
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
  EXPECT_EQ(error_of(outcome), "model 'all': no good");
  EXPECT_TRUE(first->asked.at(0).cancelled.stop_requested());
  first->answer(2);
  EXPECT_TRUE(second->asked.empty());
}

TEST_F(EnsembleTest, PassesACancellationOnAndStartsNoMore) {
  must(send({.outputs = {"deep"}})).cancel();
  EXPECT_TRUE(first->asked.at(0).cancelled.stop_requested());
  first->answer(2);
  EXPECT_TRUE(second->asked.empty());
  EXPECT_EQ(outcome.error().code, Code::cancelled);
}

TEST_F(EnsembleTest, IsRefusedWithoutACompletionIfAFirstStepIs) {
  first->full = true;
  EXPECT_THAT(error_of(send()), HasSubstr("the queue is full"));
  side->answer(4);
  EXPECT_FALSE(completed);
  requests->wait();
}

TEST_F(EnsembleTest, RefusesStepsThatDoNotJoinUp) {
  const auto with_second_step = [&](triton::Step changed) {
    config.steps[1] = std::move(changed);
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
