#include "weir/server/http/text_routes.h"

#include "weir/server/http/text_reply.h"
#include "weir/server/report_json.h"

namespace weir::http {
namespace {

using Refusal = Response (*)(const Error&);

template <Result<TextCall> (*decode)(const std::string&), Refusal refuse>
Status start_text(Service& service, Visit& visit) {
  WEIR_LET(TextCall call, decode(visit.request.body));
  if (!call.model) call.model = visit.query("model");
  if (call.request.probe) WEIR_TRY(visit.allow(Role::admin));
  auto done = [exchange = visit.exchange,
               format = std::move(call.format)](Result<TextReply> reply) mutable {
    const bool small = !reply || (reply->values.size() <= kInlineElements && format.texts.empty());
    exchange->run(small, [=, format = std::move(format), reply = std::move(reply)] {
      exchange->respond(reply ? encode_text(*reply, format) : refuse(reply.error()));
    });
  };
  WEIR_LET(RequestHandle handle,
           service.run_text(call.model, std::move(call.request), std::move(done)));
  visit.exchange->on_hangup(std::bind_front(&RequestHandle::cancel, std::move(handle)));
  return {};
}

Status start_tokenize(Service& service, Visit& visit) {
  WEIR_LET(TokenizeCall call, decode_tokenize(visit.request.body));
  if (!call.model) call.model = visit.query("model");
  auto done = [exchange = visit.exchange](Result<TokenizeReply> reply) {
    exchange->respond(reply ? encode_tokens(*reply) : tei_error(reply.error()));
  };
  WEIR_LET(RequestHandle handle,
           service.tokenize(call.model, std::move(call.request), std::move(done)));
  visit.exchange->on_hangup(std::bind_front(&RequestHandle::cancel, std::move(handle)));
  return {};
}

Status get_text_info(Service& service, Visit& visit) {
  WEIR_LET(const ModelReport model, service.text_report(visit.query("model")));
  return visit.send(text_info_json(model, kMaxTexts));
}

Status get_text_models(Service& service, Visit& visit) {
  return visit.send(text_models_json(service.text_names()));
}

}  // namespace

Routes text_routes(Service& service) {
  const auto embeddings = on(service, start_text<decode_openai, openai_error>);
  return {
      {"POST", "/v1/embeddings", Role::user, embeddings, openai_error},
      // For a base URL without /v1.
      {"POST", "/embeddings", Role::user, embeddings, openai_error},
      {"GET", "/v1/models", Role::user, on(service, get_text_models), openai_error},
      {"POST", "/embed", Role::user, on(service, start_text<decode_embed, tei_error>), tei_error},
      {"POST", "/rerank", Role::user, on(service, start_text<decode_rerank, tei_error>), tei_error},
      {"POST", "/predict", Role::user, on(service, start_text<decode_predict, tei_error>),
       tei_error},
      {"POST", "/tokenize", Role::user, on(service, start_tokenize), tei_error},
      {"GET", "/info", Role::user, on(service, get_text_info), tei_error},
  };
}

}  // namespace weir::http
