#include "weir/server/http/routes.h"

#include <utility>

#include "weir/base/text.h"
#include "weir/server/http/infer_reply.h"
#include "weir/server/http/infer_request.h"
#include "weir/server/http/on_demand.h"
#include "weir/server/http/preview.h"

namespace weir::http {
namespace {

Result<InferRequest> decode(const Servable& servable, const HttpRequest& request) {
  WEIR_LET(const std::size_t size, json_size(request));
  if (size > 0) return decode_infer(request.body, size);
  const ModelView& view = servable.view();
  if (view.batched) return decode_bare(request.body, view.inputs, 0);
  const auto batching = servable.report().batching;
  if (!batching || batching->facts.inputs.size() != 1 ||
      batching->facts.inputs.front().kind != Kind::dense) {
    return decode_bare(request.body, view.inputs, std::nullopt);
  }
  return decode_bare(request.body, view.inputs, batching->facts.inputs.front().batch_axis);
}

Response response_to(const std::string& model, Reply& reply, const ReplyFormat& format,
                     Extensions& extensions) {
  const Status delivered = extensions.deliver(reply);
  return delivered ? encode_infer(model, reply, format, extensions)
                   : error_response(delivered.error());
}

Completion reply_to(std::shared_ptr<Exchange> exchange, std::string model, ReplyFormat&& format,
                    Extensions&& extensions) {
  return [exchange = std::move(exchange), model = std::move(model), format = std::move(format),
          extensions = std::move(extensions)](Result<Reply> reply) mutable {
    if (!reply) return exchange->respond(error_response(reply.error()));
    const std::size_t encoded = elements_to_encode(*reply, format);
    if (const Status held = exchange->hold_reply(reply->bytes() + (encoded * kJsonNumberBytes));
        !held) {
      return exchange->respond(error_response(held.error().within("model " + quote(model))));
    }
    if (!extensions.used() && encoded <= kInlineElements) {
      return exchange->respond(response_to(model, *reply, format, extensions));
    }
    exchange->offload([exchange, model = std::move(model), format = std::move(format),
                       extensions = std::move(extensions), reply = *std::move(reply)] mutable {
      exchange->respond(response_to(model, reply, format, extensions));
    });
  };
}

Status submit_inference(Service& service, const ModelName& model, InferRequest decoded,
                        const std::shared_ptr<Exchange>& exchange) {
  auto& [request, format, extensions] = decoded;
  WEIR_TRY(extensions.fetch(request));
  exchange->release();
  WEIR_LET(RequestHandle handle,
           service.infer(model, std::move(request),
                         reply_to(exchange, model.name, std::move(format), std::move(extensions))));
  exchange->on_hangup([handle = std::move(handle)] { handle.cancel(); });
  return {};
}

Status start_inference(Service& service, Visit& visit) {
  const ModelName& model = visit.model;
  WEIR_LET(const ServableHandle servable, service.find(model));
  const std::string_view body = visit.request.body;
  WEIR_TRY(check_room(*servable, body.substr(0, json_size(visit.request).value_or(0))));
  auto decoded = decode(*servable, visit.request);
  if (!decoded) {
    servable->count_failure();
    return std::unexpected(decoded.error().within("model " + quote(model.name)));
  }
  auto& [request, format, extensions] = *decoded;
  if (request.probe || extensions.role() == Role::admin) WEIR_TRY(visit.allow(Role::admin));
  visit.record->attach(request);
  WEIR_LET(const std::size_t shared_bytes, extensions.bind(service, model, request));
  if (shared_bytes > 0) WEIR_TRY(visit.exchange->hold(shared_bytes));
  if (shared_bytes <= kInlineBodyBytes) {
    return submit_inference(service, model, *std::move(decoded), visit.exchange);
  }
  visit.exchange->offload(
      [&service, model, decoded = *std::move(decoded), exchange = visit.exchange] mutable {
        const Status submitted = submit_inference(service, model, std::move(decoded), exchange);
        if (!submitted) exchange->respond(error_response(submitted.error()));
      });
  return {};
}

}  // namespace

Routes infer_routes(Service& service) {
  return {once_loaded(
      service, {"POST", "/v2/models/{model}/infer", Role::user, on(service, start_inference)})};
}

}  // namespace weir::http
