#include "weir/server/http/routes.h"

#include "weir/base/text.h"
#include "weir/repository/triton/full_config.h"
#include "weir/server/http/json_fields.h"
#include "weir/server/http/on_demand.h"
#include "weir/server/report_json.h"

namespace weir::http {
namespace {

// Clients send the repository's routes no body when they have nothing to say.
Result<Fields> optional_body(BodyParser& parser, const Visit& visit) {
  if (trim(visit.request.body).empty()) return Fields(std::nullopt);
  return parser.parse(visit.request.body);
}

StatusCompletion acknowledge(const Visit& visit) {
  return [exchange = visit.exchange](const Status& outcome) {
    exchange->respond(outcome ? Response{.body = "{}"} : error_response(outcome.error()));
  };
}

Status list_repository(Service& service, Visit& visit) {
  BodyParser parser;
  WEIR_LET(const Fields body, optional_body(parser, visit));
  WEIR_LET(const auto ready, body.optional<bool>("ready"));
  visit.exchange->offload([&service, exchange = visit.exchange, ready] {
    exchange->respond({.body = index_json(service.index(ready.value_or(false)))});
  });
  return {};
}

Status load_model(Service& service, Visit& visit) {
  BodyParser parser;
  WEIR_LET(const Fields body, optional_body(parser, visit));
  WEIR_LET(const auto parameters, body.optional<simdjson::dom::object>("parameters"));
  std::vector<std::string> names;
  if (parameters) {
    for (const auto parameter : *parameters) names.emplace_back(parameter.key);
  }
  return service.request_load(visit.name, names, acknowledge(visit));
}

Status unload_model(Service& service, Visit& visit) {
  BodyParser parser;
  WEIR_LET(const Fields body, optional_body(parser, visit));
  WEIR_LET(const auto parameters, body.optional<simdjson::dom::object>("parameters"));
  WEIR_LET(const auto with_steps, Fields(parameters).optional<bool>("unload_dependents"));
  return service.request_unload(visit.name, with_steps.value_or(false), acknowledge(visit));
}

Status get_metadata(Service& service, Visit& visit) {
  WEIR_LET(const SharedView view, service.view(visit.model));
  return visit.send(model_metadata_json(*view));
}

Status get_model_ready(Service& service, Visit& visit) {
  WEIR_TRY(service.ready(visit.model));
  return visit.send(R"({"ready":true})");
}

Status get_config(Service& service, Visit& visit) {
  return visit.send(service.triton_config(visit.model).transform(triton::config_json));
}

}  // namespace

Routes model_routes(Service& service) {
  return {
      {"GET", "/v2/models/stats", Role::user,
       [&service](Visit& visit) { return visit.send(statistics_json(service.reports())); }},
      once_loaded(service, {"GET", "/v2/models/{model}", Role::user, on(service, get_metadata)}),
      {"GET", "/v2/models/{model}/ready", Role::user, on(service, get_model_ready)},
      once_loaded(service,
                  {"GET", "/v2/models/{model}/config", Role::user, on(service, get_config)}),
      {"GET", "/v2/models/{model}/stats", Role::user,
       [&service](Visit& visit) {
         return visit.send(service.reports(visit.model).transform(statistics_json));
       }},
      {"GET", "/weir/models/{model}", Role::user,
       [&service](Visit& visit) {
         return visit.send(service.report(visit.model).transform(status_json));
       }},
      {"POST", "/v2/repository/index", Role::admin, on(service, list_repository)},
      {"POST", "/v2/repository/models/{name}/load", Role::admin, on(service, load_model)},
      {"POST", "/v2/repository/models/{name}/unload", Role::admin, on(service, unload_model)},
  };
}

}  // namespace weir::http
