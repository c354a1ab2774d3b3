#include "weir/http/infer_routes.h"

#include "weir/base/text.h"
#include "weir/http/infer_reply.h"
#include "weir/http/infer_request.h"

namespace weir::http {
namespace {

Result<InferRequest> decode(const Service& service, const ModelName& model,
                            const Request& request) {
  WEIR_LET(const std::size_t size, json_size(request));
  if (size > 0) return decode_infer(request.body, size);
  WEIR_LET(const ModelReport report, service.report(model));
  return decode_bare(request.body, report.facts.contract);
}

Completion reply_to(std::shared_ptr<Exchange> exchange, std::string model, ReplyFormat format) {
  return [exchange = std::move(exchange), model = std::move(model),
          format = std::move(format)](Result<Reply> reply) mutable {
    if (!reply) {
      exchange->respond(error_response(reply.error()));
    } else if (elements_to_encode(*reply, format) <= kInlineElements) {
      exchange->respond(encode_infer(model, *reply, format));
    } else {
      exchange->offload(
          [exchange, model = std::move(model), format = std::move(format),
           reply = *std::move(reply)] { exchange->respond(encode_infer(model, reply, format)); });
    }
  };
}

Status start_inference(Service& service, Visit& visit) {
  const ModelName& model = visit.model;
  auto decoded = decode(service, model, visit.request);
  if (!decoded) {
    WEIR_TRY(service.report(model));  // A wrong name is the more basic mistake.
    return std::unexpected(decoded.error().within("model " + quote(model.name)));
  }
  if (decoded->request.probe) WEIR_TRY(visit.allow(Role::admin));
  if (!decoded->request.id.empty()) visit.record->rename(decoded->request.id);
  WEIR_LET(Ticket ticket,
           service.infer(model, std::move(decoded->request),
                         reply_to(visit.exchange, model.name, std::move(decoded->format))));
  visit.exchange->on_hangup([ticket = std::move(ticket)] { ticket.cancel(); });
  return {};
}

}  // namespace

Routes infer_routes(Service& service) {
  return {{"POST", "/v2/models/{model}/infer", Role::user, on(service, start_inference)}};
}

}  // namespace weir::http
