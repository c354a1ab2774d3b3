#include "weir/tasks/script/pipe.h"

#include <sys/eventfd.h>
#include <sys/socket.h>

#include <algorithm>
#include <cstring>

namespace weir::script {

void Pipe::send(std::string frame) {
  const std::size_t size = unsent_.emplace_back(std::move(frame)).size();
  unsent_memory_.set(static_cast<std::int64_t>(unsent_memory_.bytes() + size));
  flush();
}

// What a closed socket refuses is dropped. Reading finds the end.
void Pipe::flush() {
  while (!unsent_.empty()) {
    const std::string& frame = unsent_.front();
    const ssize_t count =
        ::send(socket(), &frame[sent_], frame.size() - sent_, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) return;
    sent_ = count < 0 ? frame.size() : sent_ + static_cast<std::size_t>(count);
    if (sent_ < frame.size()) continue;
    unsent_memory_.set(static_cast<std::int64_t>(unsent_memory_.bytes() - frame.size()));
    unsent_.pop_front();
    sent_ = 0;
  }
}

Result<std::vector<Message>> Pipe::receive() {
  constexpr std::size_t kUsualBytes = 64 << 10;
  constexpr std::uint64_t kMostBytes = std::uint64_t{1} << 40;
  if (arrived_.empty()) arrived_.resize(kUsualBytes);
  const ssize_t count = recv(socket(), &arrived_[filled_], arrived_.size() - filled_, MSG_DONTWAIT);
  closed_ = count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR);
  filled_ += static_cast<std::size_t>(std::max<ssize_t>(count, 0));

  std::vector<Message> messages;
  std::string_view rest(arrived_.data(), filled_);
  std::size_t needed = kUsualBytes;
  for (FrameSizes sizes{}; rest.size() >= sizeof sizes;) {
    std::memcpy(&sizes, rest.data(), sizeof sizes);
    const std::size_t whole =
        sizeof sizes + std::min(sizes.json, kMostBytes) + std::min(sizes.tensors, kMostBytes);
    if (rest.size() < whole) {
      needed = std::max(needed, whole);
      break;
    }
    WEIR_LET(Message message, read_message(rest.substr(sizeof sizes, sizes.json),
                                           rest.substr(sizeof sizes + sizes.json, sizes.tensors)));
    messages.push_back(std::move(message));
    rest.remove_prefix(whole);
  }
  if (rest.size() != filled_) std::memmove(arrived_.data(), rest.data(), rest.size());
  filled_ = rest.size();
  if (needed != arrived_.size()) {
    // As a frame, and as tensors.
    WEIR_TRY(arrived_memory_.resize(needed > kUsualBytes ? 2 * needed : 0));
    arrived_.resize(needed);
    arrived_.shrink_to_fit();
  }
  return messages;
}

Bell::Bell() : event_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {}

void Bell::ring() const { eventfd_write(event_.get(), 1); }

void Bell::silence() const {
  eventfd_t rings = 0;
  eventfd_read(event_.get(), &rings);
}

}  // namespace weir::script
