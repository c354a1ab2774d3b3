#include "weir/backend/runner/channel.h"

#include <sys/socket.h>

#include <cerrno>

namespace weir::runner {
namespace {

using ChannelDescriptors = std::array<int, 3>;

struct Envelope {
  explicit Envelope(Control& control) : content{&control, sizeof control} {}

  iovec content;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(ChannelDescriptors))> rights{};
  msghdr header{.msg_iov = &content,
                .msg_iovlen = 1,
                .msg_control = rights.data(),
                .msg_controllen = rights.size()};
};

}  // namespace

Result<std::array<Descriptor, 2>> socket_pair(int type) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return fail(Code::unavailable, "can't make a socket for a runner: {}", system_reason());
  }
  return std::array{Descriptor(ends[0]), Descriptor(ends[1])};
}

Result<std::unique_ptr<Channel>> Channel::open(int control, std::uint64_t number) {
  WEIR_LET(auto ends, socket_pair());
  WEIR_LET(Descriptor down, SharedBuffer::make_file());
  WEIR_LET(Descriptor up, SharedBuffer::make_file());
  const timeval tick{.tv_usec = 100'000};
  setsockopt(ends[0].get(), SOL_SOCKET, SO_RCVTIMEO, &tick, sizeof tick);
  // If this fails, the far end closes here, which reads as the runner's end.
  send_control(control, {number}, ChannelDescriptors{ends[1].get(), up.get(), down.get()});
  return std::make_unique<Channel>(number, std::move(ends[0]), std::move(down), std::move(up));
}

void Channel::signal(Header header) const {
  while (::send(socket_.get(), &header, sizeof header, MSG_NOSIGNAL) < 0 && errno == EINTR) {
  }
}

std::expected<Channel::Header, Channel::Silence> Channel::receive() const {
  Header header{};
  const ssize_t got = recv(socket_.get(), &header, sizeof header, 0);
  if (got == sizeof header) return header;
  const bool waiting = got < 0 && (errno == EAGAIN || errno == EINTR);
  return std::unexpected(waiting ? Silence::waiting : Silence::closed);
}

std::optional<Channel::Header> Channel::await() const {
  auto header = receive();
  while (!header && header.error() == Silence::waiting) header = receive();
  return header ? std::optional(*header) : std::nullopt;
}

bool send_control(int control, Control message, std::span<const int> descriptors) {
  Envelope envelope(message);
  cmsghdr& rights = *CMSG_FIRSTHDR(&envelope.header);
  rights.cmsg_len = CMSG_LEN(descriptors.size_bytes());
  rights.cmsg_level = SOL_SOCKET;
  rights.cmsg_type = SCM_RIGHTS;
  std::ranges::copy(std::as_bytes(descriptors), reinterpret_cast<std::byte*>(CMSG_DATA(&rights)));
  if (descriptors.empty()) envelope.header.msg_controllen = 0;
  const int flags = MSG_NOSIGNAL | (message.cancelled_call ? MSG_DONTWAIT : 0);
  return TEMP_FAILURE_RETRY(sendmsg(control, &envelope.header, flags)) > 0;
}

std::optional<std::pair<Control, std::unique_ptr<Channel>>> receive_control(int control) {
  Control message{};
  Envelope envelope(message);
  if (TEMP_FAILURE_RETRY(recvmsg(control, &envelope.header, MSG_CMSG_CLOEXEC)) <= 0) {
    return std::nullopt;
  }
  const cmsghdr* const rights = CMSG_FIRSTHDR(&envelope.header);
  if (rights == nullptr) return std::pair(message, nullptr);
  ChannelDescriptors given = {-1, -1, -1};
  std::memcpy(given.data(), CMSG_DATA(rights), rights->cmsg_len - CMSG_LEN(0));
  return std::pair(message, std::make_unique<Channel>(message.channel, Descriptor(given[0]),
                                                      Descriptor(given[1]), Descriptor(given[2])));
}

}  // namespace weir::runner
