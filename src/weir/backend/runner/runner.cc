#include "weir/backend/runner/runner.h"

#include <algorithm>

#include "weir/backend/runner/report.h"

namespace weir::runner {

Result<std::unique_ptr<Channel>> Runner::take_channel() {
  std::unique_lock lock(mutex_);
  if (idle_.empty()) {
    const std::uint64_t number = ++opened_;
    lock.unlock();
    return Channel::open(process_->control(), number);
  }
  auto channel = std::move(idle_.back().channel);
  idle_.pop_back();
  return channel;
}

void Runner::put_back(std::unique_ptr<Channel> channel) {
  if (channel->bytes() > 2 * kLargestKept) return;
  const std::scoped_lock lock(mutex_);
  idle_.emplace_back(std::move(channel), Clock::now());
}

void Runner::close_idle_channels() {
  constexpr std::size_t kNegligible = 256 << 10;
  const Time limit = Clock::now() - std::chrono::seconds(1);
  const std::scoped_lock lock(mutex_);
  // One small one stays, so that a rare request need not wait for a thread to start.
  const auto* const latest = idle_.empty() ? nullptr : idle_.back().channel.get();
  std::erase_if(idle_, [&](const Idle& each) {
    return each.since < limit &&
           (each.channel.get() != latest || each.channel->bytes() > kNegligible);
  });
}

Result<Channel::Header> Runner::wait_for_reply(Channel& channel, const Patience& patience,
                                               const Tap& tap) {
  const Control cancellation{channel.number(), ++channel.calls};
  const std::stop_callback forward(patience.stop,
                                   [&] { send_control(process_->control(), cancellation); });
  std::optional<Time> stopped;
  while (true) {
    const auto header = channel.receive();
    if (header && (header->message != Message::ran || !tap)) return *header;
    if (header) {
      WEIR_TRY(receive_operator(channel, *header, tap));
    } else if (header.error() == Channel::Silence::closed || process_->ended()) {
      return fail(Code::internal, "its runner {}", process_->end(false).text());
    }
    const Time now = Clock::now();
    if (!stopped && patience.stop.stop_requested()) stopped = now;
    const bool ignored = stopped && now - *stopped >= patience.grace->load();
    if (!ignored && now < patience.deadline) continue;
    process_->end(true);
    return ignored ? fail(Code::cancelled, "it went on after it was cancelled")
                   : fail(Code::timed_out, "its runner did not answer in time");
  }
}

}  // namespace weir::runner
