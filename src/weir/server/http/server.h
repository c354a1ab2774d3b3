#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "weir/base/clock.h"
#include "weir/base/error.h"
#include "weir/base/tls_identity.h"
#include "weir/server/http/message.h"

namespace weir::http {

struct Address {
  std::string numeric;
  bool loopback = false;
};

// Where a server listens when it is given `host`. Blocks.
Result<Address> resolve(const std::string& host);

struct ServerOptions {
  std::string address = "127.0.0.1";
  std::uint16_t port = 8000;  // 0 takes any free port, as it does for bind().
  std::size_t max_body_bytes = 64 << 20;
  std::size_t max_connections = 10'000;
  // How long a client may stall while it sends a request or reads a response.
  Duration client_timeout = std::chrono::seconds(10);
  std::optional<TlsIdentity> tls;

  // A full queue of the largest bodies would not fit in memory, so their bytes are bounded too.
  [[nodiscard]] std::size_t max_bytes_held() const {
    return std::max(std::size_t{1} << 30, 16 * max_body_bytes);
  }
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

  // From now on each response closes its connection, and new connections' requests are late.
  virtual void wind_down() = 0;

  // Blocks until each request that has begun has had its response sent, or `deadline`.
  virtual void drain(Time deadline) = 0;
};

}  // namespace weir::http
