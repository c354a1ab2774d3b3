#include "weir/http/model_routes.h"

#include "weir/service/report_json.h"

namespace weir::http {

Routes model_routes(Service& service) {
  const auto reporting = [&service](auto render) {
    return [&service, render](Visit& visit) {
      return visit.send(service.report(visit.model).transform(render));
    };
  };
  return {
      {"GET", "/v2/models/stats", Role::user,
       [&service](Visit& visit) { return visit.send(statistics_json(service.reports())); }},
      {"GET", "/v2/models/{model}", Role::user, reporting(model_metadata_json)},
      {"GET", "/v2/models/{model}/ready", Role::user,
       reporting([](const ModelReport&) { return std::string(R"({"ready":true})"); })},
      {"GET", "/v2/models/{model}/stats", Role::user,
       reporting([](const ModelReport& model) { return statistics_json({&model, 1}); })},
      {"GET", "/weir/models/{model}", Role::user, reporting(status_json)},
  };
}

}  // namespace weir::http
