#pragma once

#include <deque>
#include <string>
#include <vector>

#include "weir/base/descriptor.h"
#include "weir/base/memory/budget.h"
#include "weir/tasks/script/message.h"

namespace weir::script {

// The server's end of a socket that carries frames. Nothing here blocks.
class Pipe {
 public:
  explicit Pipe(Descriptor socket) : socket_(std::move(socket)) {}

  [[nodiscard]] int socket() const { return socket_.get(); }
  [[nodiscard]] bool has_unsent() const { return !unsent_.empty(); }
  [[nodiscard]] bool closed() const { return closed_; }

  void send(std::string frame);
  void flush();

  // The messages that have arrived whole. After a failure, the pipe is of no more use.
  Result<std::vector<Message>> receive();

 private:
  Descriptor socket_;
  std::deque<std::string> unsent_;
  std::size_t sent_ = 0;  // Of the first.
  memory::Charge unsent_memory_{memory::Use::executions};

  std::string arrived_;
  std::size_t filled_ = 0;
  memory::Charge arrived_memory_{memory::Use::replies};
  bool closed_ = false;
};

// Wakes a thread that polls it. Thread-safe.
class Bell {
 public:
  Bell();
  [[nodiscard]] int descriptor() const { return event_.get(); }
  void ring() const;
  void silence() const;

 private:
  Descriptor event_;
};

}  // namespace weir::script
