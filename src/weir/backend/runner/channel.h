#pragma once

#include <sys/socket.h>

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "weir/backend/runner/protocol.h"
#include "weir/backend/runner/wire.h"
#include "weir/base/descriptor.h"

namespace weir::runner {

// One end of a line that carries one call at a time. A message lies in shared memory, and a socket
// says that it is there, or that the other process has ended.
class Channel {
 public:
  struct Header {
    Message message;
    std::size_t size;
  };
  enum class Silence : std::uint8_t { waiting, closed };

  // The server's end, once the other has been sent down `control`.
  static Result<std::unique_ptr<Channel>> open(int control, std::uint64_t number);

  Channel(std::uint64_t number, Descriptor socket, Descriptor outgoing, Descriptor incoming)
      : number_(number),
        socket_(std::move(socket)),
        outgoing_(std::move(outgoing)),
        incoming_(std::make_shared<SharedBuffer>(std::move(incoming))) {}

  // Fails only for want of memory. An end that has closed shows in receive().
  template <typename T>
  Status send(Message message, const T& content) {
    Writer writer(outgoing_);
    writer.put(content);
    WEIR_LET(const std::size_t size, writer.finish());
    signal({message, size});
    return {};
  }
  void signal(Header header) const;

  // Message::done, or else Message::failed.
  template <typename T>
  void reply(const Result<T>& outcome) {
    const Status sent =
        outcome.and_then([this](const T& made) { return send(Message::done, made); });
    if (!sent && !send(Message::failed, sent.error())) signal({Message::failed});
  }

  // Blocks. The server's end gives up after a tenth of a second, so that it can look at the time.
  [[nodiscard]] std::expected<Header, Silence> receive() const;
  [[nodiscard]] std::optional<Header> await() const;  // For as long as the other end is there.

  // Tensors that are borrowed keep the memory, but the next message overwrites it.
  template <typename T>
  Result<T> read(Header header, bool borrow = false) {
    WEIR_LET(const auto bytes, incoming_->read(header.size));
    return Reader(bytes, borrow ? incoming_ : nullptr).read<T>();
  }

  [[nodiscard]] std::uint64_t number() const { return number_; }
  [[nodiscard]] std::size_t bytes() const {
    return outgoing_.bytes().size() + incoming_->bytes().size();
  }

  std::uint64_t calls = 0;

 private:
  std::uint64_t number_;
  Descriptor socket_;
  SharedBuffer outgoing_;
  std::shared_ptr<SharedBuffer> incoming_;
};

Result<std::array<Descriptor, 2>> socket_pair(int type = SOCK_SEQPACKET);

// A cancellation never blocks, and is dropped if the runner is not reading.
bool send_control(int control, Control message, std::span<const int> descriptors = {});

// Blocks. Gives the runner's end if a channel is being opened, and nothing once the server is gone.
std::optional<std::pair<Control, std::unique_ptr<Channel>>> receive_control(int control);

}  // namespace weir::runner
