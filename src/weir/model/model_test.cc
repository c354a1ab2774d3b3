#include "weir/model/model.h"

#include <algorithm>
#include <future>
#include <semaphore>

#include "weir/backend/testing.h"

namespace weir::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::HasSubstr;

// Values that the check never tries, and that the test's model acts on.
constexpr double kHold = 111.5;
constexpr double kPoison = 222.5;
constexpr double kTrigger = 333.5;

struct Pending {
  RequestHandle handle;
  std::future<Result<Reply>> reply;

  Doubles values() { return to_doubles(must(reply.get()).outputs.at(0).value.tensor); }
  Code code() { return reply.get().error_or(Error{Code::internal, ""}).code; }
};

Request rows(Shape shape, const Doubles& values) {
  return {.inputs = {{"x", {floats(std::move(shape), values)}}}};
}
Request row(const Doubles& values) { return rows({1, std::ssize(values)}, values); }

// Serves row sums. hold() occupies the worker, so that a test decides what is queued together.
class ModelTest : public ::testing::Test {
 protected:
  void start(ModelSettings settings = {.audit = false}, const Function& compute = row_sums()) {
    settings.workers = settings.workers.value_or(1);
    const auto function = [this, compute](std::span<const Tensor> inputs,
                                          const std::stop_token& stop) -> Result<Tensors> {
      const Doubles values = to_doubles(inputs[0]);
      if (std::ranges::contains(values, kPoison)) return invalid("poisoned");
      if (!values.empty() && values[0] == kHold) {
        const std::stop_callback wake(stop, [this] { released_.release(); });
        held_.release();
        released_.acquire();
      } else {
        const std::scoped_lock lock(mutex_);
        executions_.push_back(inputs[0].shape());
      }
      return compute(inputs, stop);
    };
    const auto load = [this, function](const Parallelism&) {
      return std::make_unique<FakeEngine>(signature, function);
    };
    model = must(Model::load({"sum"}, load, settings, lane));
    executions();
  }

  void TearDown() override {
    if (model) model->unload(Clock::now());
  }

  Pending send(Request request) {
    std::promise<Result<Reply>> promise;
    auto future = promise.get_future();
    auto done = [promise = std::move(promise)](Result<Reply> reply) mutable {
      promise.set_value(std::move(reply));
    };
    return {must(model->submit(std::move(request), std::move(done))), std::move(future)};
  }

  Pending hold() {
    Pending holder = send(row({kHold}));
    held_.acquire();
    return holder;
  }

  void release() { released_.release(); }

  // Queues the requests together, and returns their sums once any audit of them is over.
  std::vector<Doubles> together(std::vector<Request> requests) {
    hold();
    std::vector<Pending> pending;
    pending.reserve(requests.size());
    for (Request& request : requests) pending.push_back(send(std::move(request)));
    release();
    std::vector<Doubles> sums(pending.size());
    std::ranges::transform(pending, sums.begin(), &Pending::values);
    lane.drain();
    return sums;
  }

  // The shapes that have run since the last call.
  std::vector<Shape> executions() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(executions_, {});
  }

  BatchingReport batching() { return model->report().batching.value_or({}); }
  Mode mode() { return batching().findings.verdict.mode; }

 private:
  std::counting_semaphore<> held_{0};
  std::counting_semaphore<> released_{0};
  std::mutex mutex_;
  std::vector<Shape> executions_;

 protected:
  Signature signature = rows_signature();
  BackgroundLane lane{1};
  std::shared_ptr<Model> model;
};

// With the mode given there are no trials, and so no timings to talk the scheduler out of padding.
constexpr auto kPadded = [](ModelSettings settings = {}) {
  settings.audit = false;
  settings.hints.mode = Mode::padded;
  return settings;
};

TEST_F(ModelTest, PadsRequestsIntoOneExecution) {
  start(kPadded());
  EXPECT_EQ(together({row({5, 1}), row({1, 1, 1, 1})}), (std::vector<Doubles>{{6}, {4}}));
  EXPECT_EQ(executions(), (std::vector<Shape>{{2, 4}}));
}

TEST_F(ModelTest, JoinsASplitRequestInOrderAcrossWorkers) {
  start({.max_batch = 4, .workers = 3, .audit = false});
  const Doubles values = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9};
  EXPECT_EQ(send(rows({10, 1}, values)).values(), values);
  EXPECT_THAT(executions(), ::testing::UnorderedElementsAre(Shape{4, 1}, Shape{4, 1}, Shape{2, 1}));
}

TEST_F(ModelTest, RoundsBatchesUpForARuntimeThatReplaysShapes) {
  signature.replays_shapes = true;
  start(kPadded());
  EXPECT_EQ(together({row({5, 1}), row({1, 1, 1}), row({2})}),
            (std::vector<Doubles>{{6}, {3}, {2}}));
  EXPECT_EQ(executions(), (std::vector<Shape>{{4, 16}}));
}

TEST_F(ModelTest, RoundsUpOnlyWhatTheModeAllows) {
  signature.replays_shapes = true;
  start({.audit = false, .hints = {.mode = Mode::same_shape}});
  EXPECT_EQ(send(rows({3, 1}, {1, 2, 3})).values(), (Doubles{1, 2, 3}));
  EXPECT_EQ(executions(), (std::vector<Shape>{{4, 1}}));
}

// Row sums that fail for more than `most` elements.
Function sums_within(std::size_t most, Code code) {
  return [=](std::span<const Tensor> inputs, const std::stop_token& stop) -> Result<Tensors> {
    if (inputs[0].size() > most) return fail(code, "too large");
    return row_sums()(inputs, stop);
  };
}

TEST_F(ModelTest, RunsARequestAsItCameIfItsBucketFails) {
  signature.replays_shapes = true;
  start(kPadded(), sums_within(15, Code::invalid));
  EXPECT_EQ(send(row({1, 2})).values(), Doubles{3});
  EXPECT_EQ(executions(), (std::vector<Shape>{{1, 16}, {1, 2}}));
}

TEST_F(ModelTest, SplitsABatchThatFindsNoMemoryAndLowersTheBudget) {
  start(kPadded(), sums_within(4, Code::unavailable));
  const Doubles values = {0, 1, 2, 3, 4, 5, 6, 7};
  EXPECT_EQ(send(rows({8, 1}, values)).values(), values);
  EXPECT_EQ(executions(), (std::vector<Shape>{{8, 1}, {4, 1}, {4, 1}}));
  EXPECT_EQ(send(rows({8, 1}, values)).values(), values);
  EXPECT_EQ(executions(), (std::vector<Shape>{{4, 1}, {4, 1}}));
}

TEST_F(ModelTest, ASampleThatFindsNoMemoryLeavesTheBudgetAlone) {
  start(kPadded({.max_elements = 99}), sums_within(4, Code::unavailable));
  EXPECT_EQ(send(row({1, 1, 1, 1, 1})).code(), Code::unavailable);
  EXPECT_EQ(batching().traffic.budget, 99);
}

TEST_F(ModelTest, ARequestThatFailsFailsAlone) {
  start();
  hold();
  std::vector<Pending> pending;
  for (const double value : {1.0, 2.0, kPoison, 4.0, 5.0}) pending.push_back(send(row({value})));
  release();
  EXPECT_EQ(error_of(pending[2].reply.get()), "model 'sum': poisoned");
  for (const std::size_t i : {0UZ, 1UZ, 3UZ, 4UZ}) {
    EXPECT_EQ(pending[i].values(), Doubles{static_cast<double>(i + 1)});
  }
}

TEST_F(ModelTest, AFailedSliceEndsItsRequestAndDropsTheRest) {
  start({.max_batch = 1, .audit = false});
  EXPECT_EQ(send(rows({3, 1}, {kPoison, 1, 2})).code(), Code::invalid);
  EXPECT_EQ(send(row({3, 4})).values(), Doubles{7});
  EXPECT_EQ(executions(), (std::vector<Shape>{{1, 2}}));
}

TEST_F(ModelTest, ATimeoutFiresWhileTheWorkerIsStillBusy) {
  start();
  Pending holder = hold();
  Request patient = row({1});
  Request hasty = row({2, 2});
  patient.timeout = 1h;
  hasty.timeout = 10ms;
  Pending first = send(patient);
  EXPECT_EQ(error_of(send(hasty).reply.get()),
            "model 'sum': the request's timeout of 10 ms expired in the queue");
  release();
  EXPECT_EQ(first.values(), Doubles{1});
  EXPECT_EQ(executions(), (std::vector<Shape>{{1, 1}}));
}

TEST_F(ModelTest, AFullQueueRefusesAndCancellingFreesIt) {
  start({.max_queue = 50, .audit = false});
  hold();
  std::vector<Pending> pending;
  while (pending.size() < 50) pending.push_back(send(row({1, 1})));
  EXPECT_THAT(error_of(model->submit(row({1}), nullptr)), HasSubstr("queue is full, with 50"));
  for (Pending& request : pending) {
    request.handle.cancel();
    EXPECT_EQ(request.code(), Code::cancelled);
    request = send(row({3}));
  }
  release();
  for (Pending& request : pending) EXPECT_EQ(request.values(), Doubles{3});
  EXPECT_EQ(executions(), (std::vector<Shape>{{32, 1}, {18, 1}}));
}

Request with_priority(Priority priority, double value) {
  Request request = row({value});
  request.priority = priority;
  return request;
}

TEST_F(ModelTest, AFullQueueShedsTheNewestOfItsLowestPriority) {
  start({.max_queue = 3, .audit = false});
  hold();
  Pending oldest = send(with_priority(9, 1));
  Pending newest = send(with_priority(9, 2));
  Pending middling = send(with_priority(5, 3));
  EXPECT_FALSE(model->check_room({.priority = 9}));
  EXPECT_TRUE(model->check_room({.priority = 8}));
  EXPECT_THAT(error_of(model->submit(with_priority(9, 4), nullptr)), HasSubstr("with 3 requests"));
  Pending urgent = send(with_priority(1, 5));
  EXPECT_THAT(error_of(newest.reply.get()), HasSubstr("a request of a higher priority took"));
  release();
  EXPECT_EQ(oldest.values(), Doubles{1});
  EXPECT_EQ(middling.values(), Doubles{3});
  EXPECT_EQ(urgent.values(), Doubles{5});
  EXPECT_EQ(model->report().requests.failed.count, 2);
}

TEST_F(ModelTest, AnExecutionThatNobodyWantsIsStopped) {
  start();
  hold().handle.cancel();
  EXPECT_EQ(send(row({1, 2})).values(), Doubles{3});
}

TEST_F(ModelTest, UnloadingFailsWhatItCannotFinish) {
  start();
  Pending running = hold();
  Pending queued = send(row({1}));
  model->unload(Clock::now());
  EXPECT_EQ(running.code(), Code::unavailable);
  EXPECT_EQ(queued.code(), Code::unavailable);
  EXPECT_THAT(error_of(model->submit(row({1}), nullptr)), HasSubstr("unloaded"));
}

TEST_F(ModelTest, UnloadingFinishesWhatItHasTimeFor) {
  start();
  hold();
  Pending queued = send(row({1, 2}));
  release();
  model->unload(Clock::now() + 1h);
  EXPECT_EQ(queued.values(), Doubles{3});
}

TEST_F(ModelTest, SetUpIsAbandonedAfterItsTimeout) {
  const auto gate = std::make_shared<std::promise<void>>();
  const auto stuck = [gate](const Parallelism&) -> Result<std::unique_ptr<Engine>> {
    gate->get_future().wait();
    return invalid("too late");
  };
  EXPECT_THAT(error_of(Model::load({"stuck"}, stuck, {.load_timeout = 1ms}, lane)),
              HasSubstr("within 0.001 s"));
  gate->set_value();
}

Function leaks_on_trigger() {
  return over_rows([](Row own, Row batch) {
    return sum(own) + (std::ranges::contains(batch, kTrigger) ? 1000 : 0);
  });
}

TEST_F(ModelTest, TheAuditDemotesAModelWhoseNeighboursLeak) {
  start({}, leaks_on_trigger());
  ASSERT_EQ(mode(), Mode::padded);
  together({row({kTrigger}), row({1})});
  EXPECT_EQ(mode(), Mode::solo);
  EXPECT_EQ(together({row({kTrigger}), row({1})}).at(1), Doubles{1});
}

TEST_F(ModelTest, TheAuditLeavesAModeThatTheUserSet) {
  start({.hints = {.mode = Mode::padded}}, leaks_on_trigger());
  together({row({kTrigger}), row({1})});
  EXPECT_EQ(batching().findings.mismatched, 1);
  EXPECT_EQ(mode(), Mode::padded);
}

TEST_F(ModelTest, OneOddRequestRunsUnpaddedAndASecondDemotes) {
  start({}, over_rows([](Row own, Row) {
          return own[0] == kTrigger ? static_cast<double>(own.size()) : sum(own);
        }));
  together({row({kTrigger, 1}), row({1, 1, 1})});
  EXPECT_EQ(together({row({kTrigger, 1}), row({1, 1, 1})}).at(0), Doubles{2});
  EXPECT_EQ(mode(), Mode::padded);
  together({row({kTrigger, 2}), row({1, 1, 1})});
  EXPECT_EQ(mode(), Mode::same_shape);
}

TEST_F(ModelTest, EachRequestCompletesOnceWithItsOwnRowsUnderContention) {
  start({.max_batch = 5, .workers = 3});
  std::vector<std::jthread> clients;
  clients.reserve(6);
  for (int seed = 0; seed < 6; ++seed) {
    clients.emplace_back([this, seed] {
      Dice dice(seed);
      for (int i = 0; i < 100; ++i) {
        const Tensor x = dice.tensor(DType::fp32, {dice.between(1, 8), dice.between(1, 4)});
        Request request{.inputs = {{"x", {x}}}, .priority = dice.between(1, 3)};
        const std::int64_t fate = dice.between(0, 3);
        if (fate == 0) request.timeout = std::chrono::microseconds(dice.between(1, 300));
        Pending pending = send(std::move(request));  // A second completion would throw.
        if (fate == 1) pending.handle.cancel();
        const auto reply = pending.reply.get();
        if (!reply && fate < 2) continue;
        EXPECT_EQ(raw(must(reply).outputs.at(0).value.tensor),
                  raw(must(row_sums()(Tensors{x}, {})).at(0)));
      }
    });
  }
  clients.clear();
  const ModelReport report = model->report();
  EXPECT_EQ(report.requests.succeeded.count + report.requests.failed.count, 600);
  EXPECT_EQ(report.waiting(), 0);
  EXPECT_EQ(batching().findings.mismatched, 0);
}

}  // namespace
}  // namespace weir::testing
