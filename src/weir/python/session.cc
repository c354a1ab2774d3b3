#include "weir/python/session.h"

#include <unistd.h>

#include <atomic>
#include <latch>
#include <ranges>
#include <thread>
#include <utility>

#include "weir/base/cpu.h"
#include "weir/base/text.h"
#include "weir/bench/results/run_file.h"

namespace weir::python {

struct Session::State {
  State(const Settings& settings, const std::filesystem::path& home, const Hosting& hosting)
      : service(settings, home, hosting),
        console(home, settings.probe.root, results::latest_json) {}

  Result<Opened> open(Plan plan) try {
    Opened opened;
    if (plan.server) {
      plan.server->console = console;
      WEIR_LET(server, Frontend::start(*plan.server, service));
      opened.url = server->url();
      opened.grpc_address = server->grpc_address();
    }
    plan.locate.stop = stop.get_token();
    WEIR_LET(const auto sources, service.announce(plan.models, plan.locate, plan.aliases));
    for (const Source& source : sources) opened.models.push_back(source.id.name);
    if (service.on_demand()) {
      opened.models.assign_range(service.index(false) | std::views::transform(&IndexEntry::name));
    }
    if (plan.server) service.read_tables();
    if (!plan.server && sources.size() > 1) {
      return invalid("{} holds several models; load one of them: {}", plan.models.front(),
                     comma_list(opened.models, quote));
    }
    for (const Source& source : sources) WEIR_TRY(service.load(source, stop.get_token()));
    service.open();
    return opened;
  } catch (const std::exception& failure) {
    return fail(Code::internal, "{}", failure.what());
  }

  void wait_for_stop() const {
    std::latch stopped(1);
    const std::stop_callback wake(stop.get_token(), [&] { stopped.count_down(); });
    stopped.wait();
  }

  void close() {
    const Time deadline = Clock::now() + grace.load();
    server ? server->stop(deadline) : service.close(deadline);
    server.reset();
  }

  const pid_t process = getpid();
  std::shared_ptr<State> inherited;  // Itself, if it must never be destroyed.
  Service service;
  http::ConsoleOptions console;
  std::optional<Frontend> server;
  std::stop_source stop;
  std::atomic<Duration> grace;
};

Session::Session(const Settings& settings, const std::filesystem::path& home,
                 const Hosting& hosting)
    : state_(std::make_shared<State>(settings, home, hosting)) {}

Session::~Session() {
  if (state_->process == getpid()) {
    close({});
  } else {
    // After a fork its threads are gone, and can be neither woken nor joined.
    state_->inherited = state_;
  }
}

void Session::open(Plan plan, std::move_only_function<void(Result<Opened>)> opened,
                   std::move_only_function<void()> closed) {
  std::thread([state = state_, plan = std::move(plan), opened = std::move(opened),
               closed = std::move(closed)] mutable {
    name_this_thread("weir-session");
    auto outcome = state->open(std::move(plan));
    const bool serving = outcome.has_value();
    // By the time that a failure is known, its port is free again.
    if (!serving) state->close();
    std::exchange(opened, nullptr)(std::move(outcome));
    if (serving) {
      state->wait_for_stop();
      state->close();
    }
    state.reset();
    closed();
  }).detach();
}

void Session::close(Duration grace) {
  if (state_->stop.stop_requested()) return;
  state_->grace = grace;
  state_->stop.request_stop();
}

Service& Session::service() const { return state_->service; }

}  // namespace weir::python
