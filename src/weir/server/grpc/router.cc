#include "weir/server/grpc/router.h"

#include <algorithm>
#include <utility>

#include "weir/base/cpu.h"
#include "weir/base/text.h"
#include "weir/server/access.h"
#include "weir/server/grpc/caller.h"
#include "weir/server/grpc/status.h"

namespace weir::rpc {
namespace {

// Ends an RPC before any of its bytes are read.
class Refusal final : public grpc::ServerGenericBidiReactor {
 public:
  Refusal(const RequestRecord& record, const Error& error) {
    const grpc::Status status = status_of(error);
    record.finish(status.error_code(), error.message);
    Finish(status);
  }

  void OnDone() override { delete this; }
};

std::string_view metadata(const grpc::GenericCallbackServerContext& context, const char* key) {
  const auto found = context.client_metadata().find(key);
  if (found == context.client_metadata().end()) return {};
  return {found->second.data(), found->second.size()};
}

Access as_if_reachable(Access access) {
  access.loopback = false;
  return access;
}

grpc::Status stopping() { return {grpc::UNAVAILABLE, "the server is stopping"}; }

}  // namespace

Router::Router(Methods methods, Access access, const ServerOptions& options)
    : methods_(std::move(methods)),
      access_(std::move(access)),
      proxied_access_(as_if_reachable(access_)),
      max_message_bytes_(options.max_message_bytes),
      capacity_(std::make_shared<Capacity>()) {}

Router::~Router() {
  capacity_->codec.close(Clock::now());
  capacity_->blocking.close(Clock::now());
}

void Router::end_streams() {
  std::unique_lock lock(mutex_);
  ending_ = true;
  const auto streams = std::exchange(streams_, {});
  lock.unlock();
  for (const auto& each : streams) {
    if (const auto stream = each.lock()) stream->wind_down(stopping());
  }
}

grpc::ServerGenericBidiReactor* Router::CreateReactor(grpc::GenericCallbackServerContext* context) {
  // gRPC starts its own threads, so this is the first that Weir sees of each.
  thread_local bool waits_its_turn = false;
  if (!std::exchange(waits_its_turn, true)) wait_turn_on_wake();

  const std::string_view request_id = metadata(*context, "x-request-id");
  const auto method = std::ranges::find(methods_, context->method(), &Method::name);
  if (method == methods_.end()) {
    const std::string name = quote(context->method().substr(context->method().rfind('/') + 1));
    return new Refusal({"grpc", "", request_id},
                       {Code::unsupported, "Weir does not serve the method " + name});
  }
  const std::string_view key =
      presented_key(metadata(*context, "authorization"), metadata(*context, "x-api-key"));
  const bool proxied = std::ranges::any_of(
      kProxyHeaders, [&](const char* header) { return !metadata(*context, header).empty(); });
  const Access& access = proxied ? proxied_access_ : access_;
  if (const Status allowed = access.allow(method->role, key); !allowed) {
    return new Refusal({"grpc", method->name, request_id}, allowed.error());
  }
  const auto conversation = Conversation::open(
      method->flow, max_message_bytes_,
      Caller{&*method, &access, capacity_, std::string(key), std::string(request_id),
             std::string(metadata(*context, "traceparent")),
             std::string(metadata(*context, "tracestate"))});
  if (method->flow != Flow::unary) remember(conversation);
  return conversation.get();
}

void Router::remember(const std::shared_ptr<Conversation>& stream) {
  std::unique_lock lock(mutex_);
  if (ending_) {
    lock.unlock();
    return stream->wind_down(stopping());
  }
  // Sweeping only when the list would grow keeps the cost constant on average.
  if (streams_.size() == streams_.capacity()) {
    std::erase_if(streams_, [](const auto& each) { return each.expired(); });
  }
  streams_.push_back(stream);
}

}  // namespace weir::rpc
