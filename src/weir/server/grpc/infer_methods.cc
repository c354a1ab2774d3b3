#include "weir/server/grpc/methods.h"

#include <utility>

#include "weir/base/text.h"
#include "weir/server/grpc/infer_codec.h"
#include "weir/server/grpc/on_demand.h"

namespace weir::rpc {
namespace {

// One inference, from its call to its reply. Each step runs after the last, on any thread.
class Inference : public std::enable_shared_from_this<Inference> {
 public:
  Inference(Service& service, std::shared_ptr<Call> call, Flow flow)
      : service_(&service), call_(std::move(call)), flow_(flow) {}

  void start() { unless_failed(accept()); }

 private:
  Status accept() {
    inference::ModelInferRequest message;
    WEIR_TRY(call_->read(message));
    reply().set_model_name(message.model_name());
    reply().set_id(message.id());
    WEIR_LET(model_, model_named(message.model_name(), message.model_version()));
    call_->record().model = model_.name;
    const auto marks_end = message.parameters().find("triton_enable_empty_final_response");
    marks_end_ = marks_end != message.parameters().end() && marks_end->second.bool_param();

    Request named{.id = message.id()};
    call_->record().attach(named);
    auto decoded = decode(message);
    if (decoded) {
      decoded->request.id = std::move(named.id);
      decoded->request.trace = std::move(named.trace);
    }
    once_loaded(*service_, model_.name, call_,
                [self = shared_from_this(), decoded = std::move(decoded)](auto held) mutable {
                  if (!held) return self->refuse(held.error());
                  self->call_ = *std::move(held);
                  self->unless_failed(self->proceed(std::move(decoded)));
                });
    return {};
  }

  Status proceed(Result<Decoded> decoded) {
    if (!decoded) {
      // A wrong name is the more basic mistake.
      WEIR_LET(const ServableHandle found, service_->find(model_));
      found->count_failure();
      return std::unexpected(decoded.error().within("model " + quote(model_.name)));
    }
    request_ = std::move(decoded->request);
    extensions_ = std::move(decoded->extensions);
    if (request_.probe || extensions_.role() == Role::admin) WEIR_TRY(call_->allow(Role::admin));
    WEIR_LET(const std::size_t shared_bytes, extensions_.bind(*service_, model_, request_));
    if (shared_bytes > 0) WEIR_TRY(call_->hold(shared_bytes));
    if (shared_bytes <= kInlineBytes) return submit();
    call_->offload([self = shared_from_this()] { self->unless_failed(self->submit()); });
    return {};
  }

  Status submit() {
    WEIR_TRY(extensions_.fetch(request_));
    call_->release();
    const auto view = flow_ == Flow::stream ? service_->view(model_).value_or(nullptr) : nullptr;
    const bool decoupled = view && view->decoupled;
    if (decoupled) {
      request_.on_part = std::bind_front(&Inference::send_part, shared_from_this(), false);
    }
    WEIR_LET(RequestHandle handle, service_->infer(model_, std::move(request_),
                                                   std::bind_front(decoupled ? &Inference::conclude
                                                                             : &Inference::complete,
                                                                   shared_from_this())));
    call_->on_cancel([handle = std::move(handle)] { handle.cancel(); });
    call_->submitted();
    return {};
  }

  // On a model's worker, which has better things to do than copy.
  void complete(Result<Reply> answer) {
    if (!answer) return refuse(answer.error());
    const std::size_t bytes = answer->bytes();
    // As tensors, and as the message.
    if (const Status held = call_->hold_reply(2 * bytes); !held) return refuse(held.error());
    if (bytes <= kInlineBytes) return unless_failed(respond(*answer));
    call_->offload([self = shared_from_this(), answer = *std::move(answer)] mutable {
      self->unless_failed(self->respond(answer));
    });
  }

  // A decoupled model's replies leave as they are made, and are encoded at once to keep their
  // order.
  Status send_part(bool last, Result<Reply> part) {
    if (part && part->only_ends && !marks_end_) return {};
    inference::ModelStreamInferResponse envelope;
    auto& message = *envelope.mutable_infer_response();
    message.set_model_name(model_.name);
    message.set_id(envelope_.infer_response().id());
    const Status made = part ? extensions_.deliver(*part) : std::unexpected(part.error());
    made ? encode(*part, extensions_, message) : envelope.set_error_message(made.error().message);
    (*message.mutable_parameters())["triton_final_response"].set_bool_param(last);
    return call_->interject(envelope);
  }

  void conclude(Result<Reply> answer) {
    const Status outcome = answer.transform([](const Reply&) {});
    const Status sent = send_part(true, std::move(answer));
    sent ? call_->conclude(outcome) : refuse(sent.error());
  }

  Status respond(Reply& answer) {
    WEIR_TRY(extensions_.deliver(answer));
    encode(answer, extensions_, reply());
    flow_ == Flow::stream ? call_->respond(last_of_stream()) : call_->respond(reply());
    return {};
  }

  void unless_failed(const Status& status) {
    if (!status) refuse(status.error());
  }

  void refuse(const Error& error) {
    if (flow_ != Flow::stream) return call_->refuse(error);
    envelope_.set_error_message(error.message);
    call_->excuse(error, last_of_stream());
  }

  inference::ModelInferResponse& reply() { return *envelope_.mutable_infer_response(); }

  // Triton's models may answer a request many times, so its clients look for this mark.
  const Message& last_of_stream() {
    (*reply().mutable_parameters())["triton_final_response"].set_bool_param(true);
    return envelope_;
  }

  Service* service_;
  std::shared_ptr<Call> call_;
  Flow flow_;
  ModelName model_;
  bool marks_end_ = false;  // The client wants an empty reply after a decoupled model's last.
  Request request_;
  Extensions extensions_;
  inference::ModelStreamInferResponse envelope_;
};

Method infer_method(std::string_view name, Flow flow, Service& service) {
  const auto action = [&service, flow](const std::shared_ptr<Call>& call) {
    std::make_shared<Inference>(service, call, flow)->start();
    return Status();
  };
  return {name, Role::user, action, Pace::quick, flow};
}

}  // namespace

void add_infer_methods(Methods& methods, Service& service) {
  methods.append_range(Methods{
      infer_method("/inference.GRPCInferenceService/ModelInfer", Flow::unary, service),
      infer_method("/inference.GRPCInferenceService/ModelStreamInfer", Flow::stream, service),
  });
}

}  // namespace weir::rpc
