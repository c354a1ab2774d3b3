#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/security/credentials.h>

#include <condition_variable>
#include <deque>
#include <list>
#include <mutex>
#include <utility>
#include <vector>

#include "weir/base/text.h"
#include "weir/bench/load/transport.h"

namespace weir::loadgen {
namespace {

Result<Body> read_reply(const grpc::Status& status, const grpc::ByteBuffer& reply) {
  if (!status.ok()) {
    return fail(Code::internal, "gRPC status {}: {}", static_cast<int>(status.error_code()),
                printable(status.error_message()));
  }
  Body body;
  std::vector<grpc::Slice> slices;
  if (!reply.Dump(&slices).ok()) return body;  // An empty message has no buffer.
  body.bytes.reserve(reply.Length());
  for (const grpc::Slice& slice : slices) {
    body.bytes.append(reinterpret_cast<const char*>(slice.begin()), slice.size());
  }
  return body;
}

// Calls end on gRPC's threads. Its completion queue would spare that hop, but it wakes only on
// whole milliseconds, which is too coarse for sending on time.
class GrpcTransport final : public Transport {
 public:
  GrpcTransport(const std::shared_ptr<grpc::Channel>& channel, std::optional<std::string> api_key)
      : stub_(channel), api_key_(std::move(api_key)) {}

  ~GrpcTransport() override {
    for (Call& call : calls_) call.context.TryCancel();
    std::unique_lock lock(mutex_);
    arrival_.wait(lock, [this] { return ended_.size() == calls_.size(); });
  }

  void send(const Message& message, Tag tag) override {
    const auto call = calls_.emplace(calls_.end());
    call->tag = tag;
    if (api_key_) call->context.AddMetadata("authorization", "Bearer " + *api_key_);
    const grpc::Slice bytes(message.body.data(), message.body.size(), grpc::Slice::STATIC_SLICE);
    call->request = grpc::ByteBuffer(&bytes, 1);
    stub_.UnaryCall(&call->context, message.head, {}, &call->request, &call->reply,
                    [this, call](grpc::Status status) {
                      call->status = std::move(status);
                      const std::scoped_lock lock(mutex_);
                      call->arrived = Clock::now();
                      ended_.push_back(call);
                      arrival_.notify_one();
                    });
  }

  std::optional<Answer> wait(Time until) override {
    std::unique_lock lock(mutex_);
    if (!arrival_.wait_until(lock, until, [this] { return !ended_.empty(); })) return std::nullopt;
    const auto call = ended_.front();
    ended_.pop_front();
    lock.unlock();
    Answer answer{call->tag, call->arrived, read_reply(call->status, call->reply)};
    calls_.erase(call);
    return answer;
  }

 private:
  struct Call {
    grpc::ClientContext context;
    grpc::ByteBuffer request;
    grpc::ByteBuffer reply;
    grpc::Status status;
    Tag tag;
    Time arrived;
  };

  grpc::GenericStub stub_;
  std::optional<std::string> api_key_;
  std::list<Call> calls_;
  std::mutex mutex_;
  std::condition_variable arrival_;
  std::deque<std::list<Call>::iterator> ended_;
};

}  // namespace

Result<std::unique_ptr<Transport>> connect_grpc(const Target& target) {
  const grpc::SslCredentialsOptions tls{.pem_root_certs = target.authorities.value_or("")};
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(static_cast<int>(kMaxReplyBytes));
  // Either would be measured in place of the server.
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  const auto credentials =
      target.address.tls ? grpc::SslCredentials(tls) : grpc::InsecureChannelCredentials();
  return std::make_unique<GrpcTransport>(
      grpc::CreateCustomChannel("dns:///" + target.address.authority(), credentials, arguments),
      target.api_key);
}

}  // namespace weir::loadgen
