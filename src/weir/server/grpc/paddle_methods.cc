#include "weir/server/grpc/methods.h"

#include <utility>

#include "weir/server/paddle_proto.h"

namespace weir::rpc {
namespace {

void respond_as_paddle(Call& call, const PaddleReply& reply) {
  const auto message = to_proto(reply);
  message ? call.respond(*message) : call.refuse(message.error());
}

Status start_paddle(Service& service, const std::shared_ptr<Call>& call) {
  paddle::Request message;
  WEIR_TRY(call->read(message));
  WEIR_LET(PaddleRequest request, from_proto(message));
  const auto done = [call](Result<PaddleReply> reply) {
    if (!reply) return call->refuse(reply.error());
    if (reply->bytes() <= kInlineBytes) return respond_as_paddle(*call, *reply);
    call->offload([call, reply = *std::move(reply)] { respond_as_paddle(*call, reply); });
  };
  WEIR_LET(RequestHandle handle, infer_paddle(service, std::move(request), call->record(), done));
  call->on_cancel([handle = std::move(handle)] { handle.cancel(); });
  return {};
}

}  // namespace

void add_paddle_methods(Methods& methods, Service& service) {
  methods.emplace_back(
      "/baidu.paddle_serving.predictor.general_model.GeneralModelService/inference", Role::user,
      std::bind_front(start_paddle, std::ref(service)));
}

}  // namespace weir::rpc
