#include "weir/server/frontend/frontend.h"

#include <algorithm>
#include <utility>

#include "weir/base/file.h"
#include "weir/base/log.h"
#include "weir/base/memory/budget.h"
#include "weir/base/text.h"
#include "weir/server/http/routes.h"
#include "weir/server/tracing/otlp.h"

namespace weir {
namespace {

constexpr std::size_t kMaxPemBytes = 1 << 20;

// How long the refusals of requests that outlasted the deadline get to be sent.
constexpr Duration kSendingGrace = std::chrono::seconds(2);

// A secret that was meant to be set and came out empty must not leave the server open.
Result<std::optional<std::string>> usable_key(const std::optional<std::string>& given,
                                              std::string_view flag) {
  if (!given) return std::nullopt;
  const std::string_view key = trim(*given);
  if (key.empty()) return invalid("{} is empty", flag);
  if (!std::ranges::all_of(key, [](char c) { return c >= ' ' && c <= '~'; })) {
    return invalid("{} must be printable ASCII, since it travels in a header", flag);
  }
  return std::string(key);
}

Result<Access> access_of(const FrontendOptions& options, const http::Address& address) {
  Access access{.loopback = address.loopback};
  WEIR_LET(access.api_key, usable_key(options.api_key, "--api-key"));
  WEIR_LET(access.admin_key, usable_key(options.admin_key, "--admin-key"));
  if (access.api_key && access.api_key == access.admin_key) {
    return invalid("--admin-key must differ from --api-key");
  }
  return access;
}

Result<std::optional<TlsIdentity>> identity_of(const FrontendOptions& options) {
  if (!options.tls_cert && !options.tls_key) return std::nullopt;
  if (!options.tls_cert || !options.tls_key) return invalid("--tls-cert and --tls-key go together");
  TlsIdentity identity;
  WEIR_LET(identity.certificates, read_text(*options.tls_cert, kMaxPemBytes));
  WEIR_LET(identity.key, read_text(*options.tls_key, kMaxPemBytes));
  return identity;
}

void warn_of_exposure(const Access& access, bool tls) {
  if (access.api_key) log::info("clients must send the API key");
  if (access.loopback) return;
  if (!access.api_key) log::warning("anyone who can reach this server may use it; see --api-key");
  if (!access.admin_key) {
    log::info("the repository, probe, table and shared-memory routes are off; see --admin-key");
  }
  if ((access.api_key || access.admin_key) && !tls) {
    log::warning("keys cross the network unencrypted; see --tls-cert");
  }
}

}  // namespace

Result<Frontend> Frontend::start(FrontendOptions options, Service& service) {
  http::ServerOptions& http = options.http;
  WEIR_LET(const http::Address address, http::resolve(options.host));
  WEIR_LET(const Access access, access_of(options, address));
  WEIR_LET(http.tls, identity_of(options));
  http.address = address.numeric;

  WEIR_TRY(start_tracing());
  memory::set_request_limit(http.max_bytes_held());

  Frontend frontend(service);
  frontend.host_ = address.numeric.contains(':') ? "[" + address.numeric + "]" : address.numeric;
  WEIR_LET(frontend.http_,
           http::Server::start(
               http, http::make_routes(service, access, options.console, http.max_body_bytes)));
  if (options.grpc_port) {
    auto grpc = rpc::Server::start({.host = address.numeric,
                                    .port = *options.grpc_port,
                                    .max_message_bytes = http.max_body_bytes,
                                    .max_bytes_in_flight = http.max_bytes_held(),
                                    .max_connections = http.max_connections,
                                    .tls = http.tls},
                                   service, access);
    if (!grpc && options.grpc_required) return std::unexpected(grpc.error());
    if (!grpc) log::warning("serving without gRPC: {}", grpc.error().message);
    frontend.grpc_ = std::move(grpc).value_or(nullptr);
  }
  warn_of_exposure(access, http.tls.has_value());
  return frontend;
}

std::optional<std::string> Frontend::grpc_address() const {
  if (!grpc_) return std::nullopt;
  return std::format("{}:{}", host_, grpc_->port());
}

void Frontend::withdraw() {
  service_->withdraw();
  if (grpc_) grpc_->withdraw();
}

void Frontend::stop(Time deadline) {
  withdraw();
  http_->wind_down();
  if (grpc_) grpc_->drain(deadline);
  http_->drain(deadline);
  service_->close(deadline);
  service_->tables().close();
  http_->drain(Clock::now() + kSendingGrace);
  memory::set_request_limit(memory::kUnlimited);
  flush_traces();
}

}  // namespace weir
