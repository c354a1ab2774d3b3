#include "weir/server/grpc/caller.h"

#include <grpcpp/support/proto_buffer_reader.h>

#include <atomic>
#include <climits>
#include <utility>

#include "weir/server/grpc/status.h"

namespace weir::rpc {
namespace {

Result<grpc::ByteBuffer> serialize(const Message& message) {
  const std::size_t size = message.ByteSizeLong();
  if (size > INT_MAX) {
    return fail(Code::too_large, "the reply is {} bytes, and a message can't exceed 2 GB", size);
  }
  const grpc::Slice slice(size);
  std::ignore = message.SerializeWithCachedSizesToArray(const_cast<std::uint8_t*>(slice.begin()));
  return grpc::ByteBuffer(&slice, 1);
}

class TurnCall final : public Call {
 public:
  TurnCall(Caller caller, std::shared_ptr<Conversation> conversation, Conversation::Turn turn,
           grpc::ByteBuffer& request)
      : caller_(std::move(caller)),
        conversation_(std::move(conversation)),
        turn_(turn),
        record_("grpc", caller_.method->name, caller_.request_id) {
    request_.Swap(&request);
  }

  ~TurnCall() override {
    if (!settled_) refuse({Code::unavailable, "the server is overloaded or stopping"});
    caller_.capacity->bytes -= held_;
  }

  Status read(Message& request) override {
    const bool parsed = [&] {
      grpc::ProtoBufferReader reader(&request_);
      return reader.status().ok() && request.ParseFromZeroCopyStream(&reader);
    }();
    request_.Clear();
    if (parsed) return {};
    return invalid("the request is not a valid {}", request.GetTypeName());
  }

  void respond(const Message& reply) override {
    auto bytes = serialize(reply);
    if (!bytes) return refuse(bytes.error());
    record_.finish(grpc::OK);
    settle(*std::move(bytes));
  }

  void refuse(const Error& error) override { settle(std::unexpected(log_failure(error))); }

  void excuse(const Error& error, const Message& reply) override {
    log_failure(error);
    settle(serialize(reply).transform_error(status_of));
  }

  void update(const Message& reply) override {
    if (auto bytes = serialize(reply)) conversation_->update(*std::move(bytes));
  }

  [[nodiscard]] Status allow(Role needed) const override {
    return caller_.access->allow(needed, caller_.key);
  }

  void on_cancel(std::move_only_function<void()> action) override {
    conversation_->on_cancel(turn_, std::move(action));
  }

  void offload(std::move_only_function<void()> work) override {
    run_on(caller_.capacity->codec, std::move(work));
  }

  Status hold(std::size_t bytes) override {
    Capacity& capacity = *caller_.capacity;
    if (bytes > capacity.max_bytes) {
      return fail(Code::too_large, "the request needs {} bytes; the limit for all in flight is {}",
                  bytes, capacity.max_bytes);
    }
    held_ += bytes;
    const std::size_t in_flight = capacity.bytes += bytes;
    if (in_flight <= capacity.max_bytes) return {};
    return fail(Code::unavailable, "the requests in flight have reached the limit of {} bytes",
                capacity.max_bytes);
  }

  RequestRecord& record() override { return record_; }

  // Work that a full pool refuses is dropped, and its call with it.
  static void run_on(ThreadPool& pool, std::move_only_function<void()> work) {
    std::ignore = pool.submit([work = std::move(work)](const std::stop_token& stop) mutable {
      if (!stop.stop_requested()) work();
    });
  }

 private:
  grpc::Status log_failure(const Error& error) const {
    grpc::Status status = status_of(error);
    record_.finish(status.error_code(), error.message, error.code == Code::internal);
    return status;
  }

  void settle(Conversation::Outcome outcome) {
    settled_ = true;
    conversation_->settle(turn_, std::move(outcome));
  }

  const Caller caller_;
  const std::shared_ptr<Conversation> conversation_;
  const Conversation::Turn turn_;
  grpc::ByteBuffer request_;
  RequestRecord record_;
  std::atomic<std::size_t> held_ = 0;
  bool settled_ = false;
};

}  // namespace

void Caller::operator()(const std::shared_ptr<Conversation>& conversation, Conversation::Turn turn,
                        grpc::ByteBuffer& request) const {
  const std::size_t size = request.Length();
  const std::shared_ptr<Call> call = std::make_shared<TurnCall>(*this, conversation, turn, request);
  // A busy server is still a healthy one.
  if (method->role != Role::anyone || size > kInlineBytes) {
    if (const Status held = call->hold(size); !held) return call->refuse(held.error());
  }
  auto act = [call, method = method] {
    if (const Status started = method->action(call); !started) call->refuse(started.error());
  };
  if (method->pace == Pace::blocking) return TurnCall::run_on(capacity->blocking, std::move(act));
  size <= kInlineBytes ? act() : call->offload(std::move(act));
}

}  // namespace weir::rpc
