#pragma once

#include <grpcpp/generic/callback_generic_service.h>
#include <grpcpp/support/byte_buffer.h>

#include <cstddef>
#include <cstdint>
#include <deque>
#include <expected>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>

#include "weir/server/grpc/method.h"

namespace weir::rpc {

// A stream stops reading while this many of its requests have not had their replies sent.
inline constexpr std::size_t kMaxTurns = 256;

// One RPC as bytes: it reads requests, writes their replies in the same order, and finishes once.
// Thread-safe, and it may be used after the RPC has ended, to no effect.
class Conversation final : public grpc::ServerGenericBidiReactor {
 public:
  using Turn = std::uint64_t;                                     // Counts requests from 0.
  using Outcome = std::expected<grpc::ByteBuffer, grpc::Status>;  // A status ends the RPC.

  // Gets each request, one at a time, and must see that its turn is settled.
  using Listener =
      std::move_only_function<void(const std::shared_ptr<Conversation>&, Turn, grpc::ByteBuffer&)>;

  // It keeps itself alive until the RPC ends. A stream also stops reading while its unanswered
  // requests come to `max_bytes`.
  static std::shared_ptr<Conversation> open(Flow flow, std::size_t max_bytes, Listener listener);

  Conversation(Flow flow, std::size_t max_bytes, Listener listener)
      : flow_(flow), max_bytes_(max_bytes), listener_(std::move(listener)) {}

  // A buffer that holds nothing, not even an empty message, is not sent.
  void settle(Turn turn, Outcome outcome);
  Status interject(grpc::ByteBuffer& reply);  // It takes the bytes.
  void read_on();  // Once for each request of a stream, which waits for this.
  void update(grpc::ByteBuffer reply);

  // Calls `action` if the RPC ends before the turn is settled: at once, if it already has.
  void on_cancel(Turn turn, std::move_only_function<void()> action);

  // Takes no more requests, and finishes with `status` once those taken have been answered.
  void wind_down(grpc::Status status);

 private:
  struct Pending {
    std::size_t bytes;
    std::optional<Outcome> outcome;
    std::move_only_function<void()> cancel;
  };
  enum class Step : std::uint8_t { wait, read, write, write_and_finish, finish };

  void OnReadDone(bool ok) override;
  void OnWriteDone(bool ok) override;
  void OnCancel() override { abandon(); }
  void OnDone() override;

  void abandon();
  void advance(std::unique_lock<std::mutex> lock);
  Step next_step();
  Step next_write();

  const Flow flow_;
  const std::size_t max_bytes_;
  Listener listener_;
  std::shared_ptr<Conversation> self_;
  grpc::ByteBuffer incoming_;  // These three are gRPC's while it reads, writes or finishes.
  grpc::ByteBuffer outgoing_;
  grpc::Status status_;

  std::mutex mutex_;
  std::deque<Pending> pending_;
  Turn first_pending_ = 0;
  std::size_t pending_bytes_ = 0;
  std::size_t silent_ = 0;  // Of those, how many are settled and have nothing to send.
  std::deque<grpc::ByteBuffer> interjected_;
  std::size_t interjected_bytes_ = 0;
  std::optional<grpc::ByteBuffer> update_;
  std::optional<grpc::Status> ending_;
  bool advancing_ = false;
  bool reading_ = false;
  int holds_ = 0;  // On the next read: the listener's, and its request's.
  bool writing_ = false;
  bool abandoned_ = false;
  bool finished_ = false;
};

}  // namespace weir::rpc
