#include "weir/server/http/routes.h"

#include "weir/server/http/on_demand.h"

namespace weir::http {
namespace {

Status get_probe(Service& service, Visit& visit) {
  WEIR_LET(const ProbeReport report, service.probe_report(visit.model));
  return visit.send(to_json(report.settings));
}

Status put_probe(Service& service, Visit& visit) {
  WEIR_TRY(service.probe_report(visit.model));  // A wrong name is the more basic mistake.
  WEIR_LET(const ProbeSettings settings, parse_probe_settings(visit.request.body));
  WEIR_TRY(service.configure_probe(visit.model, settings));
  return visit.send(to_json(settings));
}

Status get_captures(Service& service, Visit& visit) {
  WEIR_LET(const ProbeReport report, service.probe_report(visit.model));
  return visit.send(to_json(report));
}

}  // namespace

Routes probe_routes(Service& service) {
  return {
      {"GET", "/weir/models/{model}/probe", Role::admin, on(service, get_probe)},
      once_loaded(service,
                  {"PUT", "/weir/models/{model}/probe", Role::admin, on(service, put_probe)}),
      {"GET", "/weir/models/{model}/captures", Role::admin, on(service, get_captures)},
  };
}

}  // namespace weir::http
