#include "weir/http/server_routes.h"

#include "weir/service/metrics.h"
#include "weir/service/report_json.h"

namespace weir::http {
namespace {

Status get_ready(Service& service, Visit& visit) {
  if (!service.ready()) return fail(Code::unavailable, "the server is starting or stopping");
  return visit.send(R"({"ready":true})");
}

Status get_metrics(Service& service, Visit& visit) {
  visit.exchange->offload([&service, exchange = visit.exchange] {
    exchange->respond({.body = metrics_text(service), .content_type = kMetricsContentType});
  });
  return {};
}

}  // namespace

Routes server_routes(Service& service) {
  return {
      {"GET", "/v2", Role::user, [](Visit& visit) { return visit.send(server_metadata_json()); }},
      {"GET", "/v2/health/live", Role::anyone,
       [](Visit& visit) { return visit.send(R"({"live":true})"); }},
      {"GET", "/v2/health/ready", Role::anyone, on(service, get_ready)},
      {"GET", "/health", Role::anyone, on(service, get_ready)},
      {"GET", "/metrics", Role::user, on(service, get_metrics)},
  };
}

}  // namespace weir::http
