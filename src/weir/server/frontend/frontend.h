#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "weir/server/grpc/server.h"
#include "weir/server/http/routes.h"
#include "weir/server/http/server.h"
#include "weir/server/service.h"

namespace weir {

struct FrontendOptions {
  std::string host = "127.0.0.1";
  http::ServerOptions
      http;  // Its limits hold for gRPC too. Its address and TLS are set from these.
  std::optional<std::uint16_t> grpc_port;
  bool grpc_required = true;  // Otherwise a taken port costs only a warning.

  std::optional<std::filesystem::path> tls_cert;
  std::optional<std::filesystem::path> tls_key;
  std::optional<std::string> api_key;
  std::optional<std::string> admin_key;

  http::ConsoleOptions console;
};

// A service's two ports, under one set of keys, certificates and limits.
class Frontend {
 public:
  // `service` must outlive it.
  static Result<Frontend> start(FrontendOptions options, Service& service);

  [[nodiscard]] std::string url() const { return http_->url(); }
  [[nodiscard]] std::optional<std::string> grpc_address() const;

  // Turns readiness off. Requests are still served.
  void withdraw();

  // Refuses new clients, gives the requests that have begun until `deadline`, and closes the
  // service. Blocks.
  void stop(Time deadline);

 private:
  explicit Frontend(Service& service) : service_(&service) {}

  Service* service_;
  std::string host_;  // As it is written before a port.
  std::unique_ptr<http::Server> http_;
  std::unique_ptr<rpc::Server> grpc_;
};

}  // namespace weir
