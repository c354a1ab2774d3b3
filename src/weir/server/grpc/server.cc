#include "weir/server/grpc/server.h"

#include <absl/log/globals.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <algorithm>
#include <climits>

#include "weir/base/memory/budget.h"
#include "weir/server/grpc/health.h"
#include "weir/server/grpc/methods.h"
#include "weir/server/grpc/router.h"

namespace weir::rpc {
namespace {

constexpr int kMaxCallsAConnection = 1024;
constexpr int kHandshakeMs = 10'000;
constexpr int kShortestPingIntervalMs = 1000;

Methods all_methods(Service& service, Health& health) {
  Methods methods;
  // The busiest come first, and reflection lists those before it.
  add_infer_methods(methods, service);
  add_table_methods(methods, service);
  add_paddle_methods(methods, service);
  add_model_methods(methods, service);
  add_repository_methods(methods, service);
  add_shared_memory_methods(methods, service);
  health.add_methods(methods);
  add_reflection_methods(methods);
  return methods;
}

std::shared_ptr<grpc::ServerCredentials> credentials(const std::optional<TlsIdentity>& tls) {
  if (!tls) return grpc::InsecureServerCredentials();
  grpc::SslServerCredentialsOptions options;
  options.pem_key_cert_pairs.push_back({tls->key, tls->certificates});
  return grpc::SslServerCredentials(options);
}

void set_limits(grpc::ServerBuilder& builder, const ServerOptions& options) {
  const auto as_int = [](std::size_t limit) {
    return static_cast<int>(std::min<std::size_t>(limit, INT_MAX));
  };
  builder.SetMaxReceiveMessageSize(as_int(options.max_message_bytes));
  builder.AddChannelArgument(GRPC_ARG_MAX_ALLOWED_INCOMING_CONNECTIONS,
                             as_int(options.max_connections));
  builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, kMaxCallsAConnection);
  builder.AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, kHandshakeMs);
  // By default, a client that keeps its connection alive with pings is cut off.
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS,
                             kShortestPingIntervalMs);
  // Calls count whole requests. This bounds those that gRPC is still receiving.
  constexpr std::size_t kLeastQuota = 256 << 20;
  const std::size_t quota = std::min(options.max_bytes_in_flight, memory::limit() / 4);
  builder.SetResourceQuota(
      grpc::ResourceQuota().Resize(std::max({quota, 2 * options.max_message_bytes, kLeastQuota})));
}

class ListeningServer final : public Server {
 public:
  ListeningServer(const ServerOptions& options, Service& service, const Access& access)
      : health_(service), router_(all_methods(service, health_), access, options) {}

  ~ListeningServer() override {
    if (server_) drain(Clock::now());
  }

  Status listen(const ServerOptions& options) {
    const std::string address = options.host.contains(':')
                                    ? std::format("[{}]:{}", options.host, options.port)
                                    : std::format("{}:{}", options.host, options.port);
    grpc::ServerBuilder builder;
    set_limits(builder, options);
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
    builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
    builder.AddListeningPort(address, credentials(options.tls), &port_);
    builder.RegisterCallbackGenericService(&router_);
    server_ = builder.BuildAndStart();
    if (server_) return {};
    return fail(Code::unavailable,
                "can't listen for gRPC on {}: the port is in use, or the address is not this "
                "machine's{}; choose another with --grpc-port",
                address, options.tls ? ", or the certificate is unusable" : "");
  }

  [[nodiscard]] std::uint16_t port() const override { return static_cast<std::uint16_t>(port_); }

  void withdraw() override { health_.withdraw(); }

  void drain(Time deadline) override {
    withdraw();
    router_.end_streams();
    const auto left = std::max(deadline - Clock::now(), Duration::zero());
    server_->Shutdown(std::chrono::system_clock::now() + left);
  }

 private:
  Health health_;
  Router router_;
  int port_ = 0;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace

Result<std::unique_ptr<Server>> Server::start(const ServerOptions& options, Service& service,
                                              const Access& access) {
  // gRPC and protobuf would write a line of their own, among Weir's, for each bad handshake or
  // string that any client sends.
  absl::SetMinLogLevel(absl::LogSeverityAtLeast::kFatal);
  auto server = std::make_unique<ListeningServer>(options, service, access);
  WEIR_TRY(server->listen(options));
  return server;
}

}  // namespace weir::rpc
