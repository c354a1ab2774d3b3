#include "weir/server/http/routes.h"

#include "weir/server/metrics.h"
#include "weir/server/report_json.h"

namespace weir::http {
namespace {

Status get_ready(Service& service, Visit& visit) {
  if (!service.ready()) return fail(Code::unavailable, "the server is starting or stopping");
  if (visit.base_model) WEIR_TRY(service.ready_for_task(*visit.base_model));
  return visit.send(R"({"ready":true})");
}

Status get_metrics(Service& service, Visit& visit) {
  visit.exchange->offload([&service, exchange = visit.exchange] {
    exchange->respond({.body = metrics_text(service), .content_type = kMetricsContentType});
  });
  return {};
}

Status lacks_extension(Visit&) {
  return fail(Code::unsupported, "Triton's trace and logging extensions are not supported");
}

}  // namespace

Routes server_routes(Service& service) {
  Routes routes = {
      {"GET", "/v2", Role::user, [](Visit& visit) { return visit.send(server_metadata_json()); }},
      {"GET", "/v2/health/live", Role::anyone,
       [](Visit& visit) { return visit.send(R"({"live":true})"); }},
      {"GET", "/v2/health/ready", Role::anyone, on(service, get_ready)},
      {"GET", "/health", Role::anyone, on(service, get_ready), error_response, true},
      {"GET", "/metrics", Role::user, on(service, get_metrics)},
  };
  for (const char* path :
       {"/v2/trace/setting", "/v2/models/{model}/trace/setting", "/v2/logging"}) {
    for (const char* method : {"GET", "POST"}) {
      routes.push_back({method, path, Role::user, lacks_extension});
    }
  }
  return routes;
}

}  // namespace weir::http
