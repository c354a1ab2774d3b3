#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "weir/model/report.h"
#include "weir/tasks/script/pipe.h"

namespace weir::script {

class Queue;

// A request from when a script's model admits it until its last reply.
struct Job final : Abortable {
  Job(Queue& owner, Request admitted, Completion completion)
      : queue(&owner), request(std::move(admitted)), done(std::move(completion)) {}

  void abort(Error why) override;

  // Only the first call counts.
  void complete(Result<Reply> outcome) {
    if (!ended.exchange(true)) std::exchange(done, nullptr)(std::move(outcome));
  }

  [[nodiscard]] SequenceSlot* slot() const {
    return request.sequence ? request.sequence->slot.get() : nullptr;
  }

  Queue* const queue;
  Request request;  // As the script sees it, with every output that it is to make.
  Completion done;
  bool named_outputs = false;
  std::int64_t samples = 1;
  std::vector<std::int64_t> shapes;  // Requests share a batch only if these are equal.
  Time arrival = Clock::now();
  memory::Charge memory{memory::Use::requests};
  std::optional<std::size_t> holder;  // The instance that took it. Under the queue's lock.
  std::atomic<bool> ended = false;
};

using Jobs = std::vector<std::shared_ptr<Job>>;

// The requests that wait for a script's instances, by priority and then by arrival. Thread-safe.
class Queue {
 public:
  struct Limits {
    std::int64_t max_waiting;
    std::optional<std::int64_t> max_samples;  // Unset if each request runs alone.
    Duration max_delay;
  };

  Queue(Limits limits, std::size_t instances) : limits_(limits), instances_(instances) {}

  [[nodiscard]] const Limits& limits() const { return limits_; }
  [[nodiscard]] bool full() const { return full_; }
  [[nodiscard]] Status check_room(Priority priority) const;

  // If there is no room, it takes the place of the newest request of a lower priority.
  Status admit(const std::shared_ptr<Job>& job);
  void withdraw(Job& job);

  // An instance's bell rings when these may have more to give. If a batch is worth waiting for,
  // take() gives none, and brings `again` forward to when it will.
  [[nodiscard]] std::shared_ptr<const Bell> bell(std::size_t instance) const {
    return instances_[instance].bell;
  }
  Jobs take(std::size_t instance, Time& again);
  std::vector<RequestId> take_withdrawn(std::size_t instance);

  // Why an instance can't run, if it can't. Requests that no other could take fail with that.
  void set_trouble(std::size_t instance, std::optional<Error> trouble);
  [[nodiscard]] Status ready() const;

  void count_execution(const Jobs& batch, Time began, const Timing& timing);
  void count_restart();
  void forget_statistics();
  [[nodiscard]] ScriptReport report() const;

  // Refuses new requests from now on.
  void close();
  void fail_waiting(const Error& why);

 private:
  using Key = std::pair<Priority, RequestId>;

  struct PerInstance {
    std::shared_ptr<const Bell> bell = std::make_shared<Bell>();
    bool idle = false;
    std::vector<RequestId> withdrawn;
    std::optional<Error> trouble;
  };

  static Key key_of(const Job& job) {
    return {job.request.priority.value_or(kNoPriority), job.request.number};
  }

  // These need the lock.
  [[nodiscard]] Status room_for(Priority priority) const;
  [[nodiscard]] Status runnable(const SequenceSlot* slot) const;
  void wake_for(const Job& job);
  void note_size() { full_ = std::ssize(waiting_) >= limits_.max_waiting; }

  const Limits limits_;
  mutable std::mutex mutex_;
  std::vector<PerInstance> instances_;
  std::map<Key, std::shared_ptr<Job>> waiting_;
  std::atomic<bool> full_ = false;
  bool closed_ = false;
  ScriptReport report_;
};

}  // namespace weir::script
