// The runner: a child of the server, which runs models for it.
//   weir-runner BACKEND SERVER_PID ACCOUNT LOG_FORMAT LOG_LEVEL

#include <sys/prctl.h>

#include <csignal>
#include <cstdio>
#include <exception>
#include <fstream>
#include <thread>

#include "weir/backend/runner/program/heap.h"
#include "weir/backend/runner/program/models.h"
#include "weir/base/cpu.h"
#include "weir/base/file.h"
#include "weir/base/log.h"
#include "weir/base/memory/keeper.h"
#include "weir/base/memory/runtime_memory.h"
#include "weir/base/text.h"

namespace weir::runner {
namespace {

// The calls in progress, by channel. A cancellation may come before its call, or after it.
class Cancellations {
 public:
  void open(std::uint64_t channel) {
    const std::scoped_lock lock(mutex_);
    calls_[channel];
  }

  std::stop_token begin(std::uint64_t channel) {
    const std::scoped_lock lock(mutex_);
    Calls& calls = calls_[channel];
    if (calls.stop.stop_requested()) calls.stop = {};
    if (++calls.begun == calls.cancelled) calls.stop.request_stop();
    return calls.stop.get_token();
  }

  void cancel(std::uint64_t channel, std::uint64_t call) {
    const std::scoped_lock lock(mutex_);
    const auto found = calls_.find(channel);
    if (found == calls_.end()) return;
    found->second.cancelled = call;
    if (found->second.begun == call) found->second.stop.request_stop();
  }

  void close(std::uint64_t channel) {
    const std::scoped_lock lock(mutex_);
    calls_.erase(channel);
  }

 private:
  struct Calls {
    std::uint64_t begun = 0;
    std::uint64_t cancelled = 0;
    std::stop_source stop;
  };

  std::mutex mutex_;
  std::map<std::uint64_t, Calls> calls_;
};

void serve_channel(std::unique_ptr<Channel> channel, Models& models, Cancellations& cancellations) {
  name_this_thread("weir-run");
  while (const auto call = channel->await()) {
    models.answer(*channel, *call, cancellations.begin(channel->number()));
  }
  cancellations.close(channel->number());
  channel.reset();
  memory::flush_heap_count();
}

// Not every library marks its sockets to be closed on exec, and those may be clients'.
void close_inherited() {
  for (const auto& entry : entries_of("/proc/self/fd")) {
    const int descriptor = parse_number<int>(entry.path().filename().native()).value_or(0);
    if (descriptor > kBudgetDescriptor) close(descriptor);
  }
}

[[noreturn]] void serve() {
  const memory::Keeper keeper(memory::Keeper::Scope::process);
  Models models;
  Cancellations cancellations;
  while (auto received = receive_control(kControlDescriptor)) {
    auto& [control, channel] = *received;
    if (control.cancelled_call) cancellations.cancel(control.channel, *control.cancelled_call);
    if (!channel) continue;
    cancellations.open(control.channel);
    std::thread(serve_channel, std::move(channel), std::ref(models), std::ref(cancellations))
        .detach();
  }
  std::_Exit(0);
}

}  // namespace
}  // namespace weir::runner

// NOLINTNEXTLINE(bugprone-exception-escape): the server starts another runner.
int main(int argc, char** argv) {
  using namespace weir;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  // These reach a whole group of processes, and the server needs its runners while it drains.
  for (const int signal : {SIGINT, SIGTERM, SIGPIPE, SIGXFSZ}) std::signal(signal, SIG_IGN);
  const auto number = [&](int at) { return parse_number<int>(argv[at]).value_or(0); };
  if (argc != 6 || number(2) != getppid() || !memory::join(runner::kBudgetDescriptor, number(3))) {
    std::fputs("weir-runner is for `weir serve` to start\n", stderr);
    return 2;
  }
  runner::count_heap_from_now();
  runner::close_inherited();
  log::configure(static_cast<log::Format>(number(4)), static_cast<log::Level>(number(5)));
  // The default handler's words would be no line of the log. The server reports the death.
  std::set_terminate(std::abort);
  // If the machine runs out of memory all the same, a runner is the one to lose.
  std::ofstream("/proc/self/oom_score_adj") << 1000;
  runner::serve();
}
