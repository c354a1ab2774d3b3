#include "weir/http/routes.h"

#include "weir/http/infer_routes.h"
#include "weir/http/model_routes.h"
#include "weir/http/paddle_routes.h"
#include "weir/http/probe_routes.h"
#include "weir/http/server_routes.h"
#include "weir/http/shared_memory_routes.h"
#include "weir/http/table_routes.h"
#include "weir/http/text_routes.h"

namespace weir::http {

Handler make_routes(Service& service, const Access& access, const ConsoleOptions& console,
                    std::size_t max_body_bytes) {
  Routes routes;
  // The busiest come first.
  for (const auto group : {infer_routes, text_routes, table_routes, paddle_routes, server_routes,
                           model_routes, probe_routes, shared_memory_routes}) {
    routes.append_range(group(service));
  }
  routes.append_range(console_routes(service, console));
  return make_router(std::move(routes), access, max_body_bytes);
}

}  // namespace weir::http
