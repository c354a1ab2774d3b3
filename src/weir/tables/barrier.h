#pragma once

#include <condition_variable>
#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "weir/base/clock.h"
#include "weir/tables/table.h"

namespace weir::tables {

constexpr std::size_t kMaxTrainers = 1024;
constexpr Duration kMaxBarrierWait = std::chrono::hours(1);

// One trainer's part in a step of sync mode. It may have no keys.
struct SyncPush {
  std::vector<Key> keys;
  std::vector<float> values;
  std::optional<PushId> id;
  std::size_t rank = 0;  // From 0.
  std::size_t trainers = 1;
  Duration timeout = std::chrono::seconds(60);
};

// Sync mode: holds a table's pushes until every trainer has sent one, and applies their mean.
// Thread-safe. One thread, started when first needed, keeps the time for all.
class Barrier {
 public:
  using Done = std::move_only_function<void(Result<Outcome>)>;

  ~Barrier() { close(); }

  // `done` is called exactly once, on this or another thread. The last trainer to arrive blocks
  // while the mean is applied. When the first timeout passes, the step is abandoned, and all who
  // wait get Code::timed_out with the ranks that are missing.
  void arrive(const std::shared_ptr<Table>& table, SyncPush push, Done done);

  // Fails those who wait, and all who come later.
  void close();

 private:
  struct Step {
    std::size_t trainers = 0;
    Time deadline = Time::max();
    std::map<std::size_t, SyncPush> pushes;  // By rank.
    std::vector<Done> waiting;

    Result<Outcome> apply(Table& table) const;
    [[nodiscard]] Error lateness() const;
    void finish(const Result<Outcome>& result);
  };

  Status join(const std::shared_ptr<Table>& table, SyncPush& push);
  void keep_time();

  std::mutex arriving_;  // Held while a step is applied, so that a retry finds it open or done.
  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<std::shared_ptr<Table>, Step> steps_;
  bool closed_ = false;
  std::jthread timer_;
};

}  // namespace weir::tables
