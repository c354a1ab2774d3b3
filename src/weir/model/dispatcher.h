#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <stop_token>
#include <thread>
#include <utility>
#include <vector>

#include "weir/batching/schedule/queue.h"
#include "weir/model/queued_request.h"
#include "weir/model/statistics.h"

namespace weir {

// Stands between those who submit requests and the workers who run them, and retires each request
// exactly once. Choosing a batch takes a lock of its own, which no submitter waits for.
// Thread-safe.
class Dispatcher {
 public:
  using SharedRequest = std::shared_ptr<QueuedRequest>;

  struct Batch {
    std::vector<SharedRequest> requests;  // Of each slice.
    std::vector<Slice> slices;
    Mode mode = Mode::padded;  // The most that all the slices allow.

    // Of the run in progress. It is stopped once nobody wants its result. It is also stopped if it
    // takes far too long after one of its requests has left, since that one may be why.
    std::vector<Slice> running;
    std::stop_source stop;
    Time began;
    std::optional<Time> give_up;
  };

  struct Snapshot {
    BatchStatistics statistics;
    Cost cost;
    std::int64_t waiting = 0;  // Requests.
    std::int64_t running = 0;  // Batches.
    std::int64_t budget = 0;   // In elements, as it stands now.
    std::size_t request_bytes = 0;
  };

  Dispatcher(Queue queue, std::int64_t max_waiting, std::size_t workers);

  // Gives a request a place among those that wait. If there is none, it takes that of the newest
  // request of the lowest priority, if that is lower than its own. Never blocks. If it fails or
  // throws, the request is not completed.
  Status admit(const SharedRequest& request);

  // Queues the jobs of a request that had none when it was admitted.
  void enqueue(const SharedRequest& request);

  // These two take no lock, and reserve nothing.
  [[nodiscard]] bool full() const { return lowest_admitted_ != kNoPriority; }
  [[nodiscard]] Status check_room(Priority priority) const;

  // Completes a request, unless it has been retired. What is queued of it never runs, and a batch
  // that holds no other request is stopped. Never blocks or throws.
  void finish(QueuedRequest& request, Result<Reply> outcome);

  // Blocks until there is a batch for this worker, which lasts until its next call. Null once
  // closed. Never throws.
  const Batch* next(std::size_t worker);

  // For a run of only some of a batch's slices, which gets a stop of its own.
  std::stop_token narrow(const Batch& batch, std::span<const Slice> slices);

  // Takes the answers for some of a batch's slices. Gives the requests that are now whole and
  // retired, for the caller to complete. If it throws, it has taken none.
  std::vector<QueuedRequest*> deliver(std::span<const Slice> slices, Execution execution);

  void restrict_to(Mode mode);
  bool lower_budget(std::int64_t failed_elements);  // As Queue's. Says whether it fell.
  void forget_statistics();
  [[nodiscard]] Snapshot snapshot() const;

  // Refuses new requests, gives the rest until `deadline`, then fails them and releases the
  // workers.
  void close(Time deadline);

 private:
  using Lock = std::unique_lock<std::mutex>;
  // A request's node moves from one of these to the next, which takes no memory.
  using Requests = std::map<std::pair<Priority, RequestId>, SharedRequest>;

  // These need mutex_. The last releases it.
  void note_room();
  void reconsider(Batch& batch);
  void retire(QueuedRequest& request);
  void finish(Lock& lock, QueuedRequest& request, Result<Reply> outcome);

  void stop_stalled_runs(const std::stop_token& stop);
  void update_queue();  // Needs queue_mutex_.
  std::vector<Job> wait_for_jobs();
  void start(std::span<const Job> jobs, Batch& batch);

  const std::int64_t max_waiting_;

  mutable std::mutex queue_mutex_;  // Taken before mutex_.
  Queue queue_;
  std::list<SharedRequest> incoming_;

  mutable std::mutex mutex_;
  std::condition_variable work_;
  std::condition_variable emptied_;
  Requests waiting_;  // Some of their samples have yet to be taken.
  Requests started_;
  std::list<SharedRequest> arrived_;  // The queue has yet to hear of these two.
  Requests departed_;
  std::vector<Batch> running_;  // One for each worker.
  std::atomic<Priority> lowest_admitted_ = kNoPriority;
  bool closing_ = false;
  BatchStatistics statistics_;
  std::size_t request_bytes_ = 0;
  Duration longest_run_{};
  std::condition_variable_any stalled_;
  std::jthread stall_watcher_;  // From the first request that leaves a batch to others.
};

}  // namespace weir
