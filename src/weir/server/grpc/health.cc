#include "weir/server/grpc/health.h"

#include <utility>

#include "weir/base/cpu.h"
#include "weir/base/text.h"
#include "weir/proto/health.pb.h"
#include "weir/proto/inference.pb.h"

namespace weir::rpc {
namespace {

using grpc::health::v1::HealthCheckRequest;
using grpc::health::v1::HealthCheckResponse;

constexpr Duration kWatchInterval = std::chrono::milliseconds(100);

HealthCheckResponse health_reply(bool ready) {
  HealthCheckResponse reply;
  reply.set_status(ready ? HealthCheckResponse::SERVING : HealthCheckResponse::NOT_SERVING);
  return reply;
}

}  // namespace

void Health::add_methods(Methods& methods) {
  for (const Method& method : methods) services_.emplace(method.service());
  const auto check = [this](const HealthCheckRequest& request) -> Result<HealthCheckResponse> {
    if (services_.contains(request.service())) return health_reply(ready());
    return fail(Code::not_found, "there is no service {}", quote(request.service()));
  };
  const auto server_live = [](const auto&) -> Result<inference::ServerLiveResponse> {
    inference::ServerLiveResponse reply;
    reply.set_live(true);
    return reply;
  };
  const auto server_ready = [this](const auto&) -> Result<inference::ServerReadyResponse> {
    inference::ServerReadyResponse reply;
    reply.set_ready(ready());
    return reply;
  };
  methods.append_range(Methods{
      unary<HealthCheckRequest>("/grpc.health.v1.Health/Check", Role::anyone, check),
      {"/grpc.health.v1.Health/Watch", Role::anyone, std::bind_front(&Health::watch, this),
       Pace::quick, Flow::updates},
      unary<inference::ServerLiveRequest>("/inference.GRPCInferenceService/ServerLive",
                                          Role::anyone, server_live),
      unary<inference::ServerReadyRequest>("/inference.GRPCInferenceService/ServerReady",
                                           Role::anyone, server_ready),
  });
}

void Health::withdraw() {
  withdrawn_ = true;
  tell_watchers();
}

Status Health::watch(const std::shared_ptr<Call>& call) {
  HealthCheckRequest request;
  WEIR_TRY(call->read(request));
  const std::scoped_lock lock(mutex_);
  tell_watchers();
  const bool known = services_.contains(request.service());
  HealthCheckResponse first = health_reply(told_ready_);
  if (!known) first.set_status(HealthCheckResponse::SERVICE_UNKNOWN);
  call->update(first);

  if (known) watchers_.insert(call);
  call->on_cancel([this, call] {
    call->refuse({Code::cancelled, "the watch has ended"});
    const std::scoped_lock erasing(mutex_);
    watchers_.erase(call);
  });
  if (poller_.joinable()) return {};
  poller_ = std::jthread([this](const std::stop_token& stop) {
    name_this_thread("weir-rpc-health");
    for (; !stop.stop_requested(); std::this_thread::sleep_for(kWatchInterval)) tell_watchers();
  });
  return {};
}

void Health::tell_watchers() {
  const std::scoped_lock lock(mutex_);
  const bool now = ready();
  if (std::exchange(told_ready_, now) == now) return;
  for (const auto& watcher : auto(watchers_)) watcher->update(health_reply(now));
}

}  // namespace weir::rpc
