#include "weir/server/http/routes.h"

#include "weir/server/http/on_demand.h"
#include "weir/server/http/preview.h"
#include "weir/server/http/text_reply.h"
#include "weir/server/report_json.h"

namespace weir::http {
namespace {

using Refusal = Response (*)(const Error&);

// Leaves a large body undecoded if its model has no room, and counts a bad one against its model.
template <typename Call>
Result<Call> receive(const Service& service, const Visit& visit, std::optional<Task> task,
                     Result<Call> (*decode)(const std::string&)) {
  const std::string& body = visit.request.body;
  const auto or_query = [&](const TextModelName& model) {
    return model ? model : visit.query("model");
  };
  const auto addressee = [&] {
    return service.find_text(or_query(model_named_in(body)), task).value_or(nullptr);
  };
  if (const ServableHandle model = body.size() > kInlineBodyBytes ? addressee() : nullptr) {
    WEIR_TRY(check_room(*model, body));
  }
  Result<Call> call = decode(body);
  if (!call) {
    if (const ServableHandle model = addressee()) model->count_failure();
    return call;
  }
  if (call->options.probe) WEIR_TRY(visit.allow(Role::admin));
  call->model = or_query(call->model);
  if (const auto model = service.find_text(call->model, task)) {
    visit.record->model = (*model)->view().name;
  }
  visit.record->attach(call->options);
  visit.exchange->release();
  return call;
}

template <Task task, Result<TextCall> (*decode)(const std::string&), Refusal refuse>
Status start_text(Service& service, Visit& visit) {
  WEIR_LET(TextCall call, receive(service, visit, task, decode));
  auto done = [exchange = visit.exchange,
               format = std::move(call.format)](Result<TextReply> reply) mutable {
    if (reply) {
      const Status held =
          exchange->hold_reply(reply->values.size() * (sizeof(float) + kJsonNumberBytes));
      if (!held) reply = std::unexpected(held.error());
    }
    const bool small = !reply || (reply->values.size() <= kInlineElements && format.texts.empty());
    exchange->run(small, [=, format = std::move(format), reply = std::move(reply)] {
      exchange->respond(reply ? encode_text(*reply, format) : refuse(reply.error()));
    });
  };
  WEIR_LET(RequestHandle handle, service.run_text(call.model, std::move(call.request),
                                                  std::move(call.options), std::move(done)));
  visit.exchange->on_hangup(std::bind_front(&RequestHandle::cancel, std::move(handle)));
  return {};
}

Status start_tokenize(Service& service, Visit& visit) {
  WEIR_LET(TokenizeCall call, receive(service, visit, std::nullopt, decode_tokenize));
  auto done = [exchange = visit.exchange](Result<TokenizeReply> reply) {
    exchange->respond(reply ? encode_tokens(*reply) : tei_error(reply.error()));
  };
  WEIR_LET(RequestHandle handle, service.tokenize(call.model, std::move(call.request),
                                                  std::move(call.options), std::move(done)));
  visit.exchange->on_hangup(std::bind_front(&RequestHandle::cancel, std::move(handle)));
  return {};
}

Status get_text_info(Service& service, Visit& visit) {
  WEIR_LET(const ServableHandle model, service.find_text(visit.query("model"), std::nullopt));
  return visit.send(text_info_json(model->report(), kMaxTexts));
}

Status get_text_models(Service& service, Visit& visit) {
  return visit.send(text_models_json(service.text_names()));
}

}  // namespace

Routes text_routes(Service& service) {
  const auto embeddings = on(service, start_text<Task::embed, decode_openai, openai_error>);
  Routes routes = {
      {"POST", "/v1/embeddings", Role::user, embeddings, openai_error},
      // For a base URL without /v1.
      {"POST", "/embeddings", Role::user, embeddings, openai_error},
      {"POST", "/embed", Role::user, on(service, start_text<Task::embed, decode_embed, tei_error>),
       tei_error},
      {"POST", "/rerank", Role::user,
       on(service, start_text<Task::rerank, decode_rerank, tei_error>), tei_error},
      {"POST", "/predict", Role::user,
       on(service, start_text<Task::predict, decode_predict, tei_error>), tei_error},
      {"POST", "/tokenize", Role::user, on(service, start_tokenize), tei_error},
      {"GET", "/info", Role::user, on(service, get_text_info), tei_error},
  };
  const auto wanted = [&service](const Visit& visit) {
    const auto named = model_named_in(visit.request.body);
    return service.wanted_for_text(named ? named : visit.query("model"));
  };
  for (Route& route : routes) route = once_loaded(service, std::move(route), wanted);
  routes.push_back({"GET", "/v1/models", Role::user, on(service, get_text_models), openai_error});
  return routes;
}

}  // namespace weir::http
