#include "weir/server/http/routes.h"

#include "weir/base/json.h"
#include "weir/server/http/json_fields.h"

namespace weir::http {
namespace {

// These take the region's name from the path. Where that has none, they act on every region.

Status list_regions(Service& service, Visit& visit) {
  WEIR_LET(const auto regions, service.shared_memory().list(visit.name));
  return visit.send(dump(array_of(regions, [](const Region& region) -> Json {
    return {{"name", region.name},
            {"key", region.key},
            {"offset", region.offset},
            {"byte_size", region.bytes}};
  })));
}

Status register_region(Service& service, Visit& visit) {
  BodyParser parser;
  WEIR_LET(const Fields body, parser.parse(visit.request.body));
  WEIR_LET(const auto key, body.required<std::string_view>("key"));
  WEIR_LET(const auto offset, body.optional<std::uint64_t>("offset"));
  WEIR_LET(const auto bytes, body.required<std::uint64_t>("byte_size"));
  WEIR_TRY(service.shared_memory().add({visit.name, std::string(key), offset.value_or(0), bytes}));
  return visit.send("{}");
}

Status unregister_region(Service& service, Visit& visit) {
  service.shared_memory().remove(visit.name);
  return visit.send("{}");
}

}  // namespace

Routes shared_memory_routes(Service& service) {
  const auto list = on(service, list_regions);
  const auto remove = on(service, unregister_region);
  return {
      {"GET", "/v2/systemsharedmemory/status", Role::admin, list},
      {"POST", "/v2/systemsharedmemory/unregister", Role::admin, remove},
      {"GET", "/v2/systemsharedmemory/region/{name}/status", Role::admin, list},
      {"POST", "/v2/systemsharedmemory/region/{name}/unregister", Role::admin, remove},
      {"POST", "/v2/systemsharedmemory/region/{name}/register", Role::admin,
       on(service, register_region)},
      // There are never any regions on a GPU, but clients list and clear them as a matter of
      // course.
      {"GET", "/v2/cudasharedmemory/status", Role::admin,
       [](Visit& visit) { return visit.send("[]"); }},
      {"POST", "/v2/cudasharedmemory/unregister", Role::admin,
       [](Visit& visit) { return visit.send("{}"); }},
      {"POST", "/v2/cudasharedmemory/region/{name}/register", Role::admin,
       [](Visit&) -> Status {
         return fail(Code::unsupported, "CUDA shared memory is not supported");
       }},
  };
}

}  // namespace weir::http
