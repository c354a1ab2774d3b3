// Real models, queues and swaps over a runtime that misbehaves. Every choice is seeded, though the
// threads interleave as they will. `make test-all` sets WEIR_TEST_REQUESTS to over a million.

#include <array>
#include <atomic>
#include <cstdlib>
#include <deque>
#include <print>
#include <semaphore>

#include "weir/backend/testing.h"
#include "weir/base/log.h"
#include "weir/model/model.h"
#include "weir/repository/leases.h"
#include "weir/repository/registry.h"

namespace weir::testing {
namespace {

constexpr std::int64_t kMostInFlight = 200;
constexpr std::int64_t kMaxRows = 12;
constexpr double kPoisoned = -1;

// Every element of a request's row has this value, so a row's sum says whose it is.
double mark(std::int64_t request, std::int64_t row) {
  return static_cast<double>(((request + 1) * kMaxRows) + row);
}

// Sums rows, and adds its version as a fraction. It fails by chance, on poison, and for memory.
Function unreliable_sums(std::int64_t version, std::atomic<int>& runs) {
  return [version, &runs](std::span<const Tensor> inputs,
                          const std::stop_token& stop) -> Result<Tensors> {
    const Doubles values = to_doubles(inputs[0]);
    const int run = ++runs;
    if (stop.stop_requested()) return fail(Code::cancelled, "stopped");
    if (std::ranges::contains(values, kPoisoned)) return invalid("poisoned");
    if (run % 101 == 0) return fail(Code::internal, "fault");
    if (run % 53 == 0 && values.size() > 64) return fail(Code::unavailable, "out of memory");
    const std::int64_t rows = inputs[0].shape()[0];
    const auto width = static_cast<std::size_t>(inputs[0].shape()[1]);
    Doubles sums(static_cast<std::size_t>(rows));
    for (std::size_t row = 0; row < sums.size(); ++row) {
      sums[row] =
          sum(Row(values).subspan(row * width, width)) + (static_cast<double>(version) / 4096);
    }
    return Tensors{from_doubles(DType::fp64, {rows}, sums)};
  };
}

struct Plan {
  std::int64_t number;
  std::vector<std::int64_t> lengths;  // Of each row.
  bool poisoned;
  bool cancelled;
  bool timed;
  bool urgent;  // Nothing may take its place.
};

class Simulation {
 public:
  explicit Simulation(std::int64_t requests) : completions_(static_cast<std::size_t>(requests)) {}

  void run() {
    for (std::int64_t number = 0; number < std::ssize(completions_); ++number) {
      if (number % 2000 == 0) swap();
      room_.acquire();
      submit(number);
      while (!to_cancel_.empty() && dice_.toss()) {
        to_cancel_.front().cancel();
        to_cancel_.pop_front();
      }
    }
    for (std::int64_t i = 0; i < kMostInFlight; ++i) room_.acquire();
    to_cancel_.clear();
    registry_.take_down("m", {Code::unavailable, "the simulation is over"});
    leases_.recall(Clock::now());
  }

  [[nodiscard]] std::int64_t not_completed_once() const {
    return std::ranges::count_if(completions_,
                                 [](const std::atomic<int>& times) { return times != 1; });
  }

  enum Outcome : std::uint8_t { answered, refused, cancelled, timed_out, poisoned, fault, wrong };
  std::array<std::atomic<std::int64_t>, wrong + 1> outcomes{};

 private:
  // Each version batches by other rules.
  void swap() {
    const std::int64_t version = ++version_;
    ModelSettings settings{.max_batch = dice_.between(kMaxRows, 32),
                           .max_elements = dice_.between(16, 512),
                           .split = dice_.between(0, 3) > 0,
                           .overrun = dice_.between(0, 3) == 0,
                           .max_queue = dice_.between(kMostInFlight / 2, kMostInFlight * 2),
                           .workers = static_cast<int>(dice_.between(1, 3)),
                           .hints = {.mode = static_cast<Mode>(std::min(dice_.between(0, 5), 2L))}};
    const Signature signature{.inputs = {spec("x", {"batch", "length"}, DType::fp64)},
                              .outputs = {spec("y", {"batch"}, DType::fp64)},
                              .replays_shapes = dice_.toss()};
    const auto load = [=, this](const Parallelism&) {
      return std::make_unique<FakeEngine>(signature, unreliable_sums(version, runs_));
    };
    registry_.put("m", {{leases_.lend(must(Model::load({"m", version}, load, settings, lane_)))}});
  }

  Request request_for(const Plan& plan, bool ragged) {
    Doubles values;
    Lod lod = {0};
    for (std::int64_t row = 0; const std::int64_t length : plan.lengths) {
      values.insert(values.end(), static_cast<std::size_t>(length), mark(plan.number, row++));
      lod.push_back(std::ssize(values));
    }
    if (plan.poisoned) values.back() = kPoisoned;
    const Shape shape =
        ragged ? Shape{lod.back()} : Shape{std::ssize(plan.lengths), plan.lengths[0]};
    Request request{
        .inputs = {{"x", {from_doubles(DType::fp64, shape, values), ragged ? lod : Lod()}}}};
    if (dice_.between(0, 5) == 0) request.priority = dice_.between(2, 3);
    if (plan.urgent) request.priority = 1;
    if (plan.timed) request.timeout = std::chrono::microseconds(dice_.between(1, 3000));
    return request;
  }

  void submit(std::int64_t number) {
    const auto chance = [this](std::int64_t one_in) { return dice_.between(1, one_in) == 1; };
    Plan plan{number, {}, chance(100), chance(20), chance(20), chance(12)};
    plan.lengths.assign(static_cast<std::size_t>(chance(4) ? dice_.between(2, kMaxRows) : 1),
                        dice_.between(1, 20));
    const bool ragged = chance(4);
    for (std::int64_t& length : plan.lengths) length = ragged ? dice_.between(1, 20) : length;
    auto handle = must(registry_.find("m"))
                      .handle->submit(request_for(plan, ragged),
                                      [this, plan, version = version_](const Result<Reply>& reply) {
                                        complete(plan.number, judge(plan, version, reply));
                                      });
    if (!handle) {
      complete(number, handle.error().message.contains("queue is full") ? refused : wrong);
    } else if (plan.cancelled) {
      to_cancel_.push_back(*std::move(handle));
    }
  }

  // A request may fail only for a reason of its own.
  static Outcome judge(const Plan& plan, std::int64_t version, const Result<Reply>& reply) {
    if (!reply) {
      const auto& [code, message] = reply.error();
      if (message.ends_with("this one's place")) return plan.urgent ? wrong : refused;
      if (code == Code::cancelled) return plan.cancelled ? cancelled : wrong;
      if (code == Code::timed_out) return plan.timed ? timed_out : wrong;
      if (message.ends_with("poisoned")) return plan.poisoned ? poisoned : wrong;
      return message.ends_with("fault") || message.ends_with("out of memory") ? fault : wrong;
    }
    Doubles expected;
    for (const std::int64_t length : plan.lengths) {
      expected.push_back((mark(plan.number, std::ssize(expected)) * static_cast<double>(length)) +
                         (static_cast<double>(version) / 4096));
    }
    const bool right = !plan.poisoned && to_doubles(reply->outputs.at(0).value.tensor) == expected;
    return right && reply->model_version == version ? answered : wrong;
  }

  void complete(std::int64_t number, Outcome outcome) {
    ++outcomes.at(outcome);
    ++completions_[static_cast<std::size_t>(number)];
    room_.release();
  }

  Dice dice_{1};
  std::vector<std::atomic<int>> completions_;
  std::counting_semaphore<> room_{kMostInFlight};
  std::atomic<int> runs_ = 0;
  std::int64_t version_ = 0;
  BackgroundLane lane_{0.01};
  Leases leases_;
  Registry registry_;
  std::deque<RequestHandle> to_cancel_;
};

TEST(Scheduler, CompletesEachRequestOnceWithItsOwnRows) {
  log::configure(log::Format::text, log::Level::error);
  const char* const asked = std::getenv("WEIR_TEST_REQUESTS");
  const std::int64_t requests =
      parse_number<std::int64_t>(asked != nullptr ? asked : "").value_or(12'000);
  Simulation simulation(requests);
  simulation.run();
  const auto& outcomes = simulation.outcomes;
  std::println("{} answered, {} refused, {} cancelled, {} timed out, {} poisoned, {} faults",
               outcomes[0].load(), outcomes[1].load(), outcomes[2].load(), outcomes[3].load(),
               outcomes[4].load(), outcomes[5].load());
  EXPECT_EQ(simulation.not_completed_once(), 0);
  EXPECT_EQ(outcomes[Simulation::wrong], 0);
  EXPECT_GT(outcomes[Simulation::answered], requests / 10);
  EXPECT_GT(outcomes[Simulation::poisoned], 0);
}

}  // namespace
}  // namespace weir::testing
