#include "weir/backend/runner/supervisor.h"

#include <algorithm>
#include <future>
#include <thread>
#include <tuple>

#include "weir/base/cpu.h"

namespace weir::runner {

Supervisor& Supervisor::instance() {
  static std::mutex mutex;
  static Supervisor* current = nullptr;
  const std::scoped_lock lock(mutex);
  // After a fork, its thread is gone.
  if (current == nullptr || current->process_ != getpid()) current = new Supervisor();
  return *current;
}

Supervisor::Supervisor() { std::thread(&Supervisor::supervise, this).detach(); }

Result<std::shared_ptr<Runner>> Supervisor::place(const std::filesystem::path& program,
                                                  const std::filesystem::path& library,
                                                  bool alone) {
  std::packaged_task<Result<std::shared_ptr<Runner>>()> task(
      [&] { return catch_bad_alloc([&] { return choose(program, library, alone); }); });
  auto chosen = task.get_future();
  std::unique_lock lock(mutex_);
  errands_.emplace_back(std::move(task));
  lock.unlock();
  asked_.notify_one();
  return chosen.get();
}

void Supervisor::watch(std::move_only_function<bool()> look) {
  const std::scoped_lock lock(mutex_);
  errands_.emplace_back(
      [this, look = std::move(look)] mutable { looks_.push_back(std::move(look)); });
}

Result<std::shared_ptr<Runner>> Supervisor::choose(const std::filesystem::path& program,
                                                   const std::filesystem::path& library,
                                                   bool alone) {
  std::vector<std::shared_ptr<Runner>> shared;
  std::vector<bool> taken(memory::kAccounts);
  for (const Placed& each : placed_) {
    taken[each.account] = true;
    auto runner = each.runner.lock();
    if (!runner || each.alone || each.library != library) continue;
    runner->process().poll();
    if (!runner->process().ended()) shared.push_back(std::move(runner));
  }
  if (!alone && shared.size() >= kRunnersBeforeSharing) {
    return std::ranges::min(shared, {}, &std::shared_ptr<Runner>::use_count);
  }
  const auto unused = std::find(taken.begin() + 1, taken.end(), false);
  if (unused == taken.end()) {
    return fail(Code::unavailable, "there are {} runners, which is the limit", taken.size() - 1);
  }
  const auto account = static_cast<std::size_t>(unused - taken.begin());
  WEIR_LET(auto process, Process::start(program, library.stem(), account));
  auto runner = std::make_shared<Runner>(std::move(process));
  placed_.emplace_back(library, alone, account, runner);
  return runner;
}

void Supervisor::supervise() {
  constexpr Duration kRound = std::chrono::milliseconds(200);
  name_this_thread("weir-supervisor");
  const auto make_round = [this] {
    for (const Placed& each : placed_) {
      if (const auto runner = each.runner.lock()) {
        runner->process().poll();
        runner->close_idle_channels();
      }
    }
    std::erase_if(placed_, [](const Placed& each) { return each.runner.expired(); });
    std::erase_if(looks_, [](auto& look) { return !look(); });
    return Status();
  };
  for (Time round = Clock::now();;) {
    std::unique_lock lock(mutex_);
    asked_.wait_until(lock, round, [this] { return !errands_.empty(); });
    auto errands = std::exchange(errands_, {});
    lock.unlock();
    for (auto& errand : errands) errand();
    if (Clock::now() < round) continue;
    std::ignore = catch_bad_alloc(make_round);
    round = Clock::now() + kRound;
  }
}

}  // namespace weir::runner
