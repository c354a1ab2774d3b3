#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "weir/base/clock.h"
#include "weir/base/error.h"
#include "weir/base/tls_identity.h"
#include "weir/server/access.h"
#include "weir/server/service.h"

// Named so as not to hide ::grpc.
namespace weir::rpc {

struct ServerOptions {
  std::string host = "127.0.0.1";
  std::uint16_t port = 8001;                 // 0 takes any free port, as it does for bind().
  std::size_t max_message_bytes = 64 << 20;  // Of a request, once it is decompressed.
  std::size_t max_bytes_in_flight = std::size_t{1} << 30;
  std::size_t max_connections = 10'000;
  std::optional<TlsIdentity> tls;
};

// A gRPC server for all of Weir's methods, which runs on threads of its own.
class Server {
 public:
  // Fails if the port is taken. `service` must outlive the server.
  static Result<std::unique_ptr<Server>> start(const ServerOptions& options, Service& service,
                                               const Access& access);

  // Cancels the calls that remain.
  virtual ~Server() = default;

  [[nodiscard]] virtual std::uint16_t port() const = 0;

  // From now on, health checks say that the server is not ready. Requests are still served.
  virtual void withdraw() = 0;

  // Stops accepting, and ends each stream once what was read from it has been answered. Blocks
  // until every call has finished; those left at `deadline` are cancelled.
  virtual void drain(Time deadline) = 0;
};

}  // namespace weir::rpc
