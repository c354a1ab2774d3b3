#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <stop_token>
#include <vector>

#include "weir/backend/runner/channel.h"
#include "weir/backend/runner/process.h"
#include "weir/base/clock.h"

namespace weir::runner {

// How long a call may keep a runner before that is killed.
struct Patience {
  std::stop_token stop;
  const std::atomic<Duration>* grace = nullptr;  // From `stop` on. It may change meanwhile.
  Time deadline = Time::max();
};

// The server's hold on a runner, which ends with it. Calls run side by side. Thread-safe.
class Runner {
 public:
  explicit Runner(std::unique_ptr<Process> process) : process_(std::move(process)) {}

  [[nodiscard]] Process& process() const { return *process_; }

  // Blocks. If the runner died meanwhile, it fails, and the process has ended(). If this call
  // killed it, the error is Code::cancelled or Code::timed_out. A twin's run needs a `tap`.
  template <typename Reply, typename Content>
  Result<Reply> call(Message message, const Content& content, const Patience& patience,
                     const Tap& tap = {}) {
    WEIR_LET(std::unique_ptr<Channel> channel, take_channel());
    WEIR_TRY(channel->send(message, content));
    WEIR_LET(const Channel::Header header, wait_for_reply(*channel, patience, tap));
    // So large a reply keeps the channel's memory, and is not copied.
    if (header.size > kLargestKept) return channel->read<Reply>(header, true);
    Result<Reply> reply = read_reply<Reply>(*channel, header);
    put_back(std::move(channel));
    return reply;
  }

  // Frees the memory and the threads of channels that have not been needed for a while.
  void close_idle_channels();

 private:
  static constexpr std::size_t kLargestKept = 64 << 20;

  struct Idle {
    std::unique_ptr<Channel> channel;
    Time since;
  };

  template <typename Reply>
  static Result<Reply> read_reply(Channel& channel, Channel::Header header) {
    if (header.message == Message::done) {
      WEIR_TRY(memory::check_room(memory::Use::replies, header.size));
      return channel.read<Reply>(header);
    }
    WEIR_LET(Error error, channel.read<Error>(header));
    if (error.code > Code::exhausted) error.code = Code::internal;
    return std::unexpected(std::move(error));
  }

  Result<std::unique_ptr<Channel>> take_channel();
  void put_back(std::unique_ptr<Channel> channel);
  Result<Channel::Header> wait_for_reply(Channel& channel, const Patience& patience,
                                         const Tap& tap);

  const std::unique_ptr<Process> process_;
  std::mutex mutex_;
  std::vector<Idle> idle_;  // The latest last.
  std::uint64_t opened_ = 0;
};

}  // namespace weir::runner
