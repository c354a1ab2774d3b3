#pragma once

#include <functional>
#include <future>
#include <map>
#include <memory>
#include <optional>
#include <thread>

#include "weir/tasks/script/calls.h"
#include "weir/tasks/script/interpreter.h"
#include "weir/tasks/script/queue.h"

namespace weir::script {

// A thread that feeds one Python process from the queue, and starts another when that one ends. No
// request is ever sent twice.
class Instance {
 public:
  // Turns what the script gave into a reply, and hands it on.
  using Deliver = std::function<void(Job&, bool last, Result<Reply>)>;

  // `settings` and `queue` must outlive it.
  Instance(const ScriptSettings& settings, std::size_t index, Device device, Queue& queue,
           Deliver deliver);

  // Blocks, and may be called once.
  Status wait_until_started(const std::stop_token& stop);

  // Fails the requests that it holds, and ends the process. Destroying it waits for that.
  void stop() { thread_.request_stop(); }

 private:
  // The call of `execute` that is in progress.
  struct Running {
    Jobs batch;
    Time began;
    Time sent;
    Time give_up = Time::max();
  };

  void run(const std::stop_token& stop);
  Status launch(const std::stop_token& stop);
  void relaunch(const std::stop_token& stop);
  Status take_turn();
  void note_withdrawn(RequestId request);
  void execute(Jobs batch);
  bool has_lost_state(const Job& job) const;
  void receive(Responses responses);
  void bury(const Error& why);

  const ScriptSettings* settings_;
  const std::size_t index_;
  const Device device_;
  Queue* queue_;
  const std::shared_ptr<const Bell> bell_;
  const Deliver deliver_;

  std::unique_ptr<Interpreter> interpreter_;
  std::unique_ptr<Calls> calls_;
  std::uint64_t processes_ = 0;
  std::map<RequestId, std::shared_ptr<Job>> held_;
  std::optional<Running> running_;
  Duration load_time_{};
  Duration longest_run_{};
  int strikes_ = 0;  // Failed loads, and deaths that no request explains, since the last run.

  std::promise<Status> started_;
  std::future<Status> start_ = started_.get_future();
  std::jthread thread_;
};

}  // namespace weir::script
