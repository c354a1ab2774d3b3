#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <mutex>
#include <set>

#include "weir/backend/runner/runner.h"

namespace weir::runner {

// A model that lives in a runner, and is loaded into another whenever that one dies. Thread-safe.
class Tenant : public std::enable_shared_from_this<Tenant> {
 public:
  // Leave to use the runner, for as long as this lasts.
  struct Leave {
    void operator()(Tenant* tenant) const;
  };
  struct Turn {
    std::shared_ptr<Runner> runner;
    std::unique_ptr<Tenant, Leave> held;
  };

  // Blocks. Each load may take up to `timeout`.
  static Result<std::shared_ptr<Tenant>> load(std::filesystem::path program, Load load,
                                              Duration timeout);

  Tenant(std::filesystem::path program, Load load, Duration timeout);
  ~Tenant();

  static std::uint64_t next_number();  // For a model or a worker.
  [[nodiscard]] std::uint64_t number() const { return load_.model; }
  [[nodiscard]] const Loaded& loaded() const { return loaded_; }
  [[nodiscard]] Engine::Health health() const;

  // Blocks until the model is in a runner and not backing off, and if `alone`, until nothing else
  // of it runs. Fails if it is stopped, or while the model can't be loaded.
  Result<Turn> enter(bool alone, const std::stop_token& stop);

  [[nodiscard]] Patience patience_for_run(std::stop_token stop) const {
    return {std::move(stop), &grace_};
  }
  [[nodiscard]] Patience patience_for_load() const { return {.deadline = Clock::now() + timeout_}; }
  void hurry();

  // A worker that is kept is made again, in its order, in each new runner. Dropping one blocks.
  void keep_worker(std::uint64_t worker);
  void drop_worker(std::uint64_t worker);

  // What its workers find out.
  void note_success();
  void note_suspicion();  // It may be what ended its runner, so from now on it has its own.
  void note_crash(const Ending& ending);

 private:
  Result<std::pair<std::shared_ptr<Runner>, Loaded>> move_in();
  Result<Loaded> load_into(Runner& runner);
  void restart();

  // These need the lock.
  void look_after_runner();
  void back_off(const std::string& why, int after);

  const std::filesystem::path program_;
  const Load load_;
  const Duration timeout_;
  Loaded loaded_;
  std::atomic<Duration> grace_;
  std::atomic<bool> suspected_ = false;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::shared_ptr<Runner> runner_;  // Null from its death until the next is ready.
  std::set<std::uint64_t> workers_;
  bool restarting_ = false;
  std::uint64_t restarts_ = 0;

  int running_ = 0;
  int waiting_to_be_alone_ = 0;
  bool running_alone_ = false;
  std::optional<Time> unused_since_;  // Of a new runner.

  std::atomic<int> strikes_ = 0;  // Crashes and failed loads, with no success between.
  Time resume_;
  std::optional<Error> trouble_;  // Why it has backed off.
  bool load_failed_ = false;
};

}  // namespace weir::runner
