// Takes over operator new, to fail or to pause one allocation.

#include <atomic>
#include <cstdlib>
#include <future>
#include <new>
#include <semaphore>

#include "weir/backend/testing.h"
#include "weir/base/log.h"
#include "weir/model/model.h"

namespace {

std::atomic<std::int64_t> allocations_left = -1;  // Before the chosen one.
std::atomic<void (*)()> at_chosen = nullptr;
thread_local bool exempt = false;

}  // namespace

void* operator new(std::size_t size) {
  if (!exempt && allocations_left >= 0 && allocations_left.fetch_sub(1) == 0) at_chosen.load()();
  if (void* memory = std::malloc(size)) return memory;
  throw std::bad_alloc();
}
void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
  return std::malloc(size);
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }

namespace weir::testing {
namespace {

// Three requests share a batch, and one of them is cut in two.
TEST(Allocation, AFailureAnywhereFailsOneRequestAtMost) {
  log::configure(log::Format::text, log::Level::error);
  exempt = true;
  at_chosen = [] { throw std::bad_alloc(); };
  BackgroundLane background(1);
  std::int64_t chosen = 0;
  for (bool reached = true; reached; ++chosen) {
    SCOPED_TRACE(chosen);
    const auto load = [](const Parallelism&) {
      return std::make_unique<FakeEngine>(rows_signature(), row_sums());
    };
    const ModelSettings settings{.max_batch = 4,
                                 .max_delay = std::chrono::milliseconds(2),
                                 .workers = 1,
                                 .hints = {.mode = Mode::padded}};
    const ServableHandle model = must(Model::load({"sum"}, load, settings, background));
    std::array<std::promise<Result<Reply>>, 3> replies;
    allocations_left = chosen;
    for (double value = 0; auto& reply : replies) {
      ++value;
      Request request{.inputs = {{"x", {floats({2, 1}, {value, -value})}}},
                      .timeout = std::chrono::hours(1),
                      .id = std::string(40, 'i')};
      exempt = false;
      auto sent = model->submit(std::move(request), [&reply](Result<Reply> outcome) {
        reply.set_value(std::move(outcome));
      });
      exempt = true;
      if (!sent) reply.set_value(std::unexpected(sent.error()));  // A second value would throw.
    }
    std::uint64_t failures = 0;
    for (double value = 0; auto& reply : replies) {
      ++value;
      const Result<Reply> outcome = reply.get_future().get();
      if (outcome) {
        EXPECT_EQ(to_doubles(outcome->outputs.at(0).value.tensor), (Doubles{value, -value}));
      } else {
        EXPECT_THAT(outcome.error().message, ::testing::HasSubstr("out of memory"));
        ++failures;
      }
    }
    reached = allocations_left.exchange(-1) < 0;
    model->unload(Clock::now());
    EXPECT_LE(failures, 1);
    EXPECT_EQ(model->report().requests.failed.count, failures);
    EXPECT_EQ(model->report().waiting(), 0);
  }
  EXPECT_GT(chosen, 50);
}

std::binary_semaphore paused(0);
std::binary_semaphore resumed(0);

// Choosing a batch makes at least this many allocations. At each, a submitter must get through.
TEST(Allocation, SubmittersDoNotWaitWhileABatchIsChosen) {
  exempt = true;
  at_chosen = [] {
    paused.release();
    resumed.acquire();
  };
  for (std::int64_t chosen = 0; chosen < 5; ++chosen) {
    Dispatcher dispatcher(Queue({}, Mode::padded), 10, 1);
    const auto admit = [&](RequestId number) {
      const auto request = std::make_shared<QueuedRequest>(dispatcher, Request{.number = number},
                                                           [](const Result<Reply>&) {});
      request->jobs.push_back({.request = number, .end = 1});
      return dispatcher.admit(request);
    };
    must(admit(1));
    std::jthread worker([&] {
      allocations_left = chosen;
      EXPECT_NE(dispatcher.next(0), nullptr);
    });
    paused.acquire();
    EXPECT_TRUE(admit(2));
    resumed.release();
  }
}

}  // namespace
}  // namespace weir::testing
