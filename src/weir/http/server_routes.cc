#include "weir/http/server_routes.h"

#include "weir/service/report_json.h"

namespace weir::http {
namespace {

Status get_ready(Service& service, Visit& visit) {
  if (!service.ready()) return fail(Code::unavailable, "the server is starting or stopping");
  return visit.send(R"({"ready":true})");
}

}  // namespace

Routes server_routes(Service& service) {
  return {
      {"GET", "/v2", Role::user, [](Visit& visit) { return visit.send(server_metadata_json()); }},
      {"GET", "/v2/health/live", Role::anyone,
       [](Visit& visit) { return visit.send(R"({"live":true})"); }},
      {"GET", "/v2/health/ready", Role::anyone, on(service, get_ready)},
      {"GET", "/health", Role::anyone, on(service, get_ready)},
  };
}

}  // namespace weir::http
