#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "weir/base/clock.h"
#include "weir/base/error.h"
#include "weir/http/message.h"

namespace weir::http {

// How long the last responses get to be sent at shutdown.
inline constexpr Duration kSendingGrace = std::chrono::seconds(2);

struct ServerOptions {
  std::string host = "127.0.0.1";
  std::uint16_t port = 8000;  // 0 takes any free port, as it does for bind().
  std::size_t max_body_bytes = 64 << 20;
  std::size_t max_connections = 10'000;
  // How long a client may stall while it sends a request or reads a response.
  Duration client_timeout = std::chrono::seconds(10);
};

// An HTTP/1.1 server, which runs on threads of its own.
class Server {
 public:
  static Result<std::unique_ptr<Server>> start(const ServerOptions& options, Handler handler);

  // Drops the connections that remain. No Exchange may be left outside the server by then.
  virtual ~Server() = default;

  // Such as "http://127.0.0.1:8000".
  [[nodiscard]] virtual std::string url() const = 0;
  [[nodiscard]] virtual std::uint16_t port() const = 0;

  // Blocks until each request that has been read has had its response sent, or `deadline`.
  virtual void drain(Time deadline) = 0;
};

}  // namespace weir::http
