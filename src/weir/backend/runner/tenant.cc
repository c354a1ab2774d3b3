#include "weir/backend/runner/tenant.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "weir/backend/runner/supervisor.h"
#include "weir/base/log.h"
#include "weir/base/text.h"

namespace weir::runner {
namespace {

using std::chrono::seconds;

constexpr int kCrashesBeforeBackOff = 3;
constexpr int kMostDoublings = 3;  // Of a pause of one second.
constexpr Duration kShortLife = seconds(10);
constexpr Duration kLeastGrace = seconds(1);
constexpr Duration kClosingGrace = std::chrono::milliseconds(200);

Patience patience_for_unload() { return {.deadline = Clock::now() + seconds(5)}; }

}  // namespace

Tenant::Tenant(std::filesystem::path program, Load load, Duration timeout)
    : program_(std::move(program)),
      load_(std::move(load)),
      timeout_(timeout),
      grace_(kLeastGrace) {}

Result<std::shared_ptr<Tenant>> Tenant::load(std::filesystem::path program, Load load,
                                             Duration timeout) {
  load.model = next_number();
  auto tenant = std::make_shared<Tenant>(std::move(program), std::move(load), timeout);
  const Time start = Clock::now();
  WEIR_LET(std::tie(tenant->runner_, tenant->loaded_), tenant->move_in());
  // Killing a run is worth it only if that is quicker than loading again.
  tenant->grace_ = std::max(kLeastGrace, Clock::now() - start);
  Supervisor::instance().watch([weak = std::weak_ptr(tenant)] {
    const auto held = weak.lock();
    if (!held) return false;
    const std::scoped_lock lock(held->mutex_);
    held->look_after_runner();
    return true;
  });
  return tenant;
}

// NOLINTNEXTLINE(bugprone-exception-escape): std::format's strings were checked at compile time.
Tenant::~Tenant() {
  if (!runner_ || runner_->process().ended()) return;
  std::ignore = catch_bad_alloc(
      [this] { return runner_->call<Nothing>(Message::unload, number(), patience_for_unload()); });
}

std::uint64_t Tenant::next_number() {
  static std::atomic<std::uint64_t> last = 0;
  return ++last;
}

Result<Loaded> Tenant::load_into(Runner& runner) {
  WEIR_LET(Loaded loaded, runner.call<Loaded>(Message::load, load_, patience_for_load()));
  std::unique_lock lock(mutex_);
  const std::set workers = workers_;
  lock.unlock();
  for (const std::uint64_t worker : workers) {
    const auto made = runner.call<Nothing>(Message::make_worker, NewWorker{number(), worker},
                                           patience_for_load());
    if (made) continue;
    std::ignore = runner.call<Nothing>(Message::unload, number(), patience_for_unload());
    return std::unexpected(made.error());
  }
  return loaded;
}

// A death is the model's own doing only if it happens again in a runner that is the model's own.
Result<std::pair<std::shared_ptr<Runner>, Loaded>> Tenant::move_in() {
  constexpr int kTries = 4;
  for (int tries = 1;; ++tries) {
    const bool alone = suspected_;
    WEIR_LET(auto runner, Supervisor::instance().place(program_, load_.library, alone));
    auto loaded = load_into(*runner);
    if (loaded) return std::pair(std::move(runner), *std::move(loaded));
    if (loaded.error().code == Code::timed_out) {
      return fail(Code::timed_out, "it was not set up within {:g} s (load_timeout_s)",
                  to_seconds(timeout_));
    }
    if (!runner->process().ended()) {
      return std::unexpected(std::move(loaded).error());
    }
    const Ending ending = runner->process().end(false);
    if (tries == kTries || (alone && !ending.from_outside())) {
      return fail(Code::internal, "its runner {} while it loaded", ending.text());
    }
    if (!ending.from_outside() || tries > 1) note_suspicion();
  }
}

void Tenant::look_after_runner() {
  if (runner_ && runner_->process().ended()) {
    const Ending ending = runner_->process().end(false);
    log::warning("model {}: its runner, process {}, {}; starting another",
                 quote(load_.options.name), runner_->process().id(),
                 ending.by_weir ? "was killed, since it did not stop when told" : ending.text());
    const bool own = runner_.use_count() == 1;
    if (own && !ending.by_weir && unused_since_ && Clock::now() < *unused_since_ + kShortLife) {
      back_off(std::format("its runner keeps dying: the last {}", ending.text()),
               kCrashesBeforeBackOff);
    }
    runner_.reset();
  }
  if (runner_ || restarting_ || Clock::now() < resume_) return;
  restarting_ = Supervisor::instance()
                    .restarts()
                    .submit([weak = weak_from_this()](const std::stop_token&) {
                      if (const auto self = weak.lock()) self->restart();
                    })
                    .has_value();
}

void Tenant::restart() {
  auto moved = catch_bad_alloc([this] { return move_in(); });
  const std::scoped_lock lock(mutex_);
  restarting_ = false;
  load_failed_ = !moved;
  if (moved) {
    runner_ = std::move(moved->first);
    unused_since_ = Clock::now();
    ++restarts_;
  } else {
    back_off("it can't be loaded into a new runner: " + moved.error().message, 1);
  }
  changed_.notify_all();
}

void Tenant::back_off(const std::string& why, int after) {
  const int doublings = ++strikes_ - after;
  if (doublings < 0) return;
  const seconds pause(1 << std::min(doublings, kMostDoublings));
  resume_ = Clock::now() + pause;
  trouble_ = fail(Code::unavailable, "{}; it backs off for {} s", why, pause.count()).error();
  log::error("model {}: {}", quote(load_.options.name), trouble_->message);
}

Result<Tenant::Turn> Tenant::enter(bool alone, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  waiting_to_be_alone_ += alone ? 1 : 0;
  const auto ready = [&] {
    look_after_runner();
    if (trouble_ && runner_ && Clock::now() >= resume_) trouble_.reset();
    const bool free = alone ? running_ == 0 : !running_alone_ && waiting_to_be_alone_ == 0;
    return runner_ && !trouble_ && free;
  };
  const auto refused = [&] { return load_failed_ && !restarting_; };
  bool entered = ready();
  for (; !entered && !stop.stop_requested() && !refused(); entered = ready()) {
    constexpr auto kLook = std::chrono::milliseconds(50);
    changed_.wait_for(lock, kLook);
  }
  waiting_to_be_alone_ -= alone ? 1 : 0;
  if (!entered && (stop.stop_requested() || !trouble_)) {
    return fail(Code::cancelled, "the run was cancelled");
  }
  if (!entered) return std::unexpected(*trouble_);
  ++running_;
  running_alone_ = alone;
  unused_since_.reset();
  return Turn{runner_, std::unique_ptr<Tenant, Leave>(this)};
}

void Tenant::Leave::operator()(Tenant* tenant) const {
  const std::scoped_lock lock(tenant->mutex_);
  --tenant->running_;
  if (std::exchange(tenant->running_alone_, false) || tenant->waiting_to_be_alone_ > 0) {
    tenant->changed_.notify_all();
  }
}

Engine::Health Tenant::health() const {
  const std::scoped_lock lock(mutex_);
  const bool recovered = runner_ && Clock::now() >= resume_;
  return {restarts_, recovered ? std::nullopt : trouble_};
}

void Tenant::hurry() { grace_ = kClosingGrace; }

void Tenant::keep_worker(std::uint64_t worker) {
  const std::scoped_lock lock(mutex_);
  workers_.insert(worker);
}

void Tenant::drop_worker(std::uint64_t worker) {
  std::unique_lock lock(mutex_);
  workers_.erase(worker);
  const auto runner = runner_;
  lock.unlock();
  if (!runner || runner->process().ended()) return;
  std::ignore = catch_bad_alloc(
      [&] { return runner->call<Nothing>(Message::drop_worker, worker, patience_for_unload()); });
}

void Tenant::note_success() {
  if (strikes_.load(std::memory_order_relaxed) != 0) strikes_ = 0;
}

void Tenant::note_suspicion() { suspected_ = true; }

void Tenant::note_crash(const Ending& ending) {
  const std::scoped_lock lock(mutex_);
  back_off(std::format("it keeps crashing: its last runner {}", ending.text()),
           kCrashesBeforeBackOff);
}

}  // namespace weir::runner
