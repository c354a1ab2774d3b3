#include "weir/server/http/routes.h"

#include "weir/base/json.h"

namespace weir::http {
namespace {

// So that a description of the server can be held to it.
Route listing_of(const Routes& routes) {
  Route listing{"GET", "/weir/routes", Role::user};
  const auto describe = [](const Route& route) -> Json {
    const char* const key = route.role == Role::admin ? "admin" : "api";
    return {{"method", route.method},
            {"path", route.pattern},
            {"key", route.role == Role::anyone ? Json() : Json(key)},
            {"per_model", route.per_model}};
  };
  Json all = array_of(routes, describe);
  all.push_back(describe(listing));
  listing.action = [json = dump({{"routes", all}})](Visit& visit) { return visit.send(json); };
  return listing;
}

}  // namespace

Handler make_routes(Service& service, const Access& access, const ConsoleOptions& console,
                    std::size_t max_body_bytes) {
  Routes routes;
  // The busiest come first.
  for (const auto group : {infer_routes, task_routes, table_routes, paddle_routes, server_routes,
                           model_routes, probe_routes, shared_memory_routes}) {
    routes.append_range(group(service));
  }
  routes.append_range(console_routes(service, console));
  routes.push_back(listing_of(routes));
  return make_router(std::move(routes), access, max_body_bytes);
}

}  // namespace weir::http
