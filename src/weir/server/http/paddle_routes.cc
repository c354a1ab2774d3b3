#include "weir/server/http/routes.h"

#include <utility>

#include "weir/base/text.h"
#include "weir/server/http/on_demand.h"
#include "weir/server/http/paddle_json.h"
#include "weir/server/paddle_proto.h"

namespace weir::http {
namespace {

// Paddle's client compares a reply's type with exactly this.
constexpr std::string_view kProtoType = "application/proto";

Result<PaddleRequest> decode_paddle_proto(const std::string& body) {
  paddle::Request message;
  if (message.ParseFromString(body)) return from_proto(message);
  return invalid("the body is not a valid {}", message.GetTypeName());
}

Response paddle_response(const PaddleReply& reply, bool proto) {
  auto body = proto ? to_proto(reply).transform(&paddle::Response::SerializeAsString)
                    : encode_paddle(reply);
  if (!body) return error_response(body.error());
  return {.body = *std::move(body), .content_type = proto ? kProtoType : "application/json"};
}

Status start_paddle(Service& service, Visit& visit) {
  const bool proto = lower(visit.request.content_type).starts_with(kProtoType);
  const std::string& body = visit.request.body;
  WEIR_LET(PaddleRequest request, proto ? decode_paddle_proto(body) : decode_paddle(body));
  const auto done = [exchange = visit.exchange, proto](Result<PaddleReply> reply) {
    if (!reply) return exchange->respond(error_response(reply.error()));
    const std::size_t encoded = reply->bytes() * (proto ? 2 : kJsonNumberBytes / sizeof(float));
    if (const Status held = exchange->hold_reply(reply->bytes() + encoded); !held) {
      return exchange->respond(error_response(held.error()));
    }
    const bool small = reply->bytes() <= kInlineElements * sizeof(float);
    exchange->run(small, [exchange, proto, reply = *std::move(reply)] {
      exchange->respond(paddle_response(reply, proto));
    });
  };
  visit.exchange->release();
  WEIR_LET(RequestHandle handle, infer_paddle(service, std::move(request), *visit.record, done));
  visit.exchange->on_hangup([handle = std::move(handle)] { handle.cancel(); });
  return {};
}

}  // namespace

Routes paddle_routes(Service& service) {
  return {once_loaded(
      service, {"POST", "/GeneralModelService/inference", Role::user, on(service, start_paddle)},
      [&service](const Visit&) { return service.wanted_for_paddle(); })};
}

}  // namespace weir::http
