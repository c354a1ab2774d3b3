#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <stop_token>
#include <thread>
#include <unordered_map>
#include <vector>

#include "weir/batching/execute/execute.h"
#include "weir/batching/schedule/deadlines.h"
#include "weir/batching/schedule/queue.h"
#include "weir/model/statistics.h"

namespace weir {

struct Order;

// A request from its admission until it is answered.
struct Call {
  Samples samples;
  std::shared_ptr<Order> order;  // What tables must put in `samples` before it runs, if anything.
  Priority priority = 0;
  Time arrival;
  std::optional<Time> deadline;
  std::string name;  // These three are as in Request, where the first is `id`.
  bool probe = false;
  bool borrowed = false;
  std::function<void(BlockOutputs&)> postprocess;  // If set, gets each block before it is kept.
  // Gets all the pieces in order, or the error. Called once, with no lock held.
  std::move_only_function<void(const Call&, Result<Answer>)> finish;

  // The rest is the dispatcher's, under its lock.
  RequestId id = 0;
  std::int64_t taken = 0;
  std::int64_t answered = 0;
  bool waiting = true;
  bool retired = false;
  Duration queued{};
  Timing timing;
  Answer answer;
};

// Part of a call, in a batch.
struct Rider {
  std::shared_ptr<Call> call;
  Slice slice;
};

// Stands between those who submit calls and the workers who run them, and finishes each call
// exactly once: answered, failed, timed out, cancelled, or refused at shutdown. Thread-safe.
class Dispatcher {
 public:
  struct Batch {
    std::vector<Rider> riders;
    std::stop_token stop;      // Requested once nobody wants the result.
    Mode mode = Mode::padded;  // The most that all the riders allow.
  };

  struct Snapshot {
    Statistics statistics;
    Cost cost;
    std::int64_t waiting = 0;            // Requests.
    std::int64_t running = 0;            // Batches.
    std::optional<std::int64_t> budget;  // In elements, as it stands now.
  };

  Dispatcher(Queue queue, std::int64_t max_waiting, std::size_t workers);

  // Never blocks. A call that is refused is not finished.
  Result<RequestId> submit(std::shared_ptr<Call> call, std::vector<Job> jobs);

  // Fails if the queue is full just now. Takes no lock, and reserves nothing.
  [[nodiscard]] Status check_room() const;
  void cancel(RequestId request);

  // Blocks until there is a batch for this worker. Nothing once closed.
  std::optional<Batch> next(std::size_t worker);

  // Each rider of a batch is settled by one of these two, unless its call has already finished.
  void deliver(std::span<const Rider> riders, Execution execution);
  void reject(const Rider& rider, const Error& error);

  // The riders whose calls have not finished.
  [[nodiscard]] std::vector<Rider> remaining(std::span<const Rider> riders) const;

  void restrict_to(Mode mode);
  bool lower_budget(std::int64_t failed_elements);  // As Queue's. Says whether it fell.
  void count_failure();
  void forget_statistics();
  [[nodiscard]] Snapshot snapshot() const;

  // Refuses new calls, gives the rest until `deadline`, then fails them and releases the workers.
  void close(Time deadline);

 private:
  using Lock = std::unique_lock<std::mutex>;

  struct Running {
    std::vector<std::shared_ptr<Call>> calls;
    std::stop_source stop;
  };

  Batch board(std::span<const TakenJob> slices, Time now, Running& running);
  void retire(Call& call, TimeTotal& outcome, Time now);
  void abort(Lock& lock, RequestId request, Error error);
  bool expire_one(Lock& lock, Time now);
  void watch_deadlines(const std::stop_token& stop);

  const std::int64_t max_waiting_;

  mutable std::mutex mutex_;
  std::condition_variable work_;
  std::condition_variable emptied_;
  std::condition_variable_any deadline_added_;
  Queue queue_;
  Deadlines deadlines_;
  std::unordered_map<RequestId, std::shared_ptr<Call>> calls_;
  std::vector<Running> running_;  // One for each worker.
  RequestId last_id_ = 0;
  std::atomic<std::int64_t> waiting_ = 0;  // Changed under the lock.
  bool closing_ = false;
  Statistics statistics_;
  std::jthread timer_;  // Started by the first call with a deadline.
};

}  // namespace weir
