#include "weir/base/thread_pool.h"

#include <atomic>
#include <latch>

#include "weir/base/testing.h"

namespace weir::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::HasSubstr;

TEST(ThreadPool, RunsAsManyTasksAtOnceAsItHasThreads) {
  std::latch together(3);
  std::atomic<int> met = 0;
  ThreadPool pool("test", 3, 8);
  for (int i = 0; i < 3; ++i) {
    must(pool.submit([&](const std::stop_token& stop) {
      together.arrive_and_wait();
      met += stop.stop_requested() ? 0 : 1;
    }));
  }
  pool.close(Clock::now() + 1h);
  EXPECT_EQ(met, 3);
}

TEST(ThreadPool, RefusesPastItsLimitAndRunsAllThatItTook) {
  std::latch started(1);
  std::atomic<int> stopped = 0;
  ThreadPool pool("test", 1, 2);
  const auto until_stopped = [&](const std::stop_token& stop) {
    if (stopped == 0) started.count_down();
    while (!stop.stop_requested()) std::this_thread::yield();
    ++stopped;
  };
  must(pool.submit(until_stopped));
  started.wait();
  must(pool.submit(until_stopped));
  must(pool.submit(until_stopped));
  EXPECT_THAT(error_of(pool.submit(until_stopped)), HasSubstr("full, with 2"));

  pool.close(Clock::now());
  EXPECT_EQ(stopped, 3);
  EXPECT_THAT(error_of(pool.submit(until_stopped)), HasSubstr("unloaded"));
}

}  // namespace
}  // namespace weir::testing
