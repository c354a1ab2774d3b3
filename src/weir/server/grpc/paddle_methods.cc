#include "weir/server/grpc/methods.h"

#include <utility>

#include "weir/server/grpc/on_demand.h"
#include "weir/server/paddle_proto.h"

namespace weir::rpc {
namespace {

void respond_as_paddle(Call& call, const PaddleReply& reply) {
  const auto message = to_proto(reply);
  message ? call.respond(*message) : call.refuse(message.error());
}

Status submit_paddle(Service& service, PaddleRequest request, const std::shared_ptr<Call>& call) {
  const auto done = [call](Result<PaddleReply> reply) {
    if (!reply) return call->refuse(reply.error());
    if (const Status held = call->hold_reply(2 * reply->bytes()); !held) {
      return call->refuse(held.error());
    }
    if (reply->bytes() <= kInlineBytes) return respond_as_paddle(*call, *reply);
    call->offload([call, reply = *std::move(reply)] { respond_as_paddle(*call, reply); });
  };
  call->release();
  WEIR_LET(RequestHandle handle, infer_paddle(service, std::move(request), call->record(), done));
  call->on_cancel([handle = std::move(handle)] { handle.cancel(); });
  return {};
}

Status start_paddle(Service& service, const std::shared_ptr<Call>& call) {
  paddle::Request message;
  WEIR_TRY(call->read(message));
  WEIR_LET(PaddleRequest request, from_proto(message));
  if (!service.on_demand()) return submit_paddle(service, std::move(request), call);
  WEIR_LET(const std::string model, service.wanted_for_paddle());
  once_loaded(service, model, call,
              [&service, call, request = std::move(request)](const auto& held) {
                const Status started =
                    held.and_then(std::bind_front(submit_paddle, std::ref(service), request));
                if (!started) call->refuse(started.error());
              });
  return {};
}

}  // namespace

void add_paddle_methods(Methods& methods, Service& service) {
  methods.emplace_back(
      "/baidu.paddle_serving.predictor.general_model.GeneralModelService/inference", Role::user,
      std::bind_front(start_paddle, std::ref(service)));
}

}  // namespace weir::rpc
