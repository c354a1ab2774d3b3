#include "weir/server/grpc/caller.h"

#include <grpcpp/support/proto_buffer_reader.h>

#include <atomic>
#include <climits>
#include <utility>

#include "weir/base/memory/budget.h"
#include "weir/server/grpc/status.h"

namespace weir::rpc {
namespace {

Result<grpc::ByteBuffer> serialize(const Message& message) {
  const std::size_t size = message.ByteSizeLong();
  if (size > INT_MAX) {
    return fail(Code::too_large, "the reply is {} bytes, and a message can't exceed 2 GB", size);
  }
  // It counts until gRPC has sent the last of it, which is up to the client.
  struct Held {
    memory::Charge charge{memory::Use::replies};
    std::string bytes;
  };
  auto held = std::make_unique<Held>();
  WEIR_TRY(held->charge.grow(size));
  held->bytes = message.SerializeAsString();
  char* const data = held->bytes.data();
  const grpc::Slice slice(
      data, size, [](void* it) { delete static_cast<Held*>(it); }, held.release());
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
    if (caller_.method->role == Role::anyone) return;
    record_.begin_trace("", {caller_.traceparent, caller_.tracestate});
  }

  ~TurnCall() override {
    if (!settled_) refuse({Code::unavailable, "the server is overloaded or stopping"});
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

  Status interject(const Message& reply) override {
    WEIR_LET(grpc::ByteBuffer bytes, serialize(reply));
    return conversation_->interject(bytes);
  }

  void conclude(const Status& outcome) override {
    if (outcome) {
      record_.finish(grpc::OK);
    } else {
      log_failure(outcome.error());
    }
    settle(grpc::ByteBuffer());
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

  Status hold(std::size_t bytes) override { return request_memory_.grow(bytes); }
  void release() override { request_memory_.set(0); }
  Status hold_reply(std::size_t bytes) override { return reply_memory_.resize(bytes); }

  void submitted() final {
    if (caller_.method->flow == Flow::stream && !submitted_.exchange(true)) {
      conversation_->read_on();
    }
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
    submitted();
  }

  const Caller caller_;
  const std::shared_ptr<Conversation> conversation_;
  const Conversation::Turn turn_;
  grpc::ByteBuffer request_;
  RequestRecord record_;
  memory::Charge request_memory_{memory::Use::requests};
  memory::Charge reply_memory_{memory::Use::replies};
  bool settled_ = false;
  std::atomic<bool> submitted_ = false;
};

}  // namespace

void Caller::operator()(const std::shared_ptr<Conversation>& conversation, Conversation::Turn turn,
                        grpc::ByteBuffer& request) const {
  const std::size_t size = request.Length();
  const std::shared_ptr<Call> call = std::make_shared<TurnCall>(*this, conversation, turn, request);
  if (const Status held = call->hold(size); !held) return call->refuse(held.error());
  auto act = [call, method = method] {
    if (const Status started = method->action(call); !started) call->refuse(started.error());
  };
  if (method->pace == Pace::blocking) return TurnCall::run_on(capacity->blocking, std::move(act));
  size <= kInlineBytes ? act() : call->offload(std::move(act));
}

}  // namespace weir::rpc
