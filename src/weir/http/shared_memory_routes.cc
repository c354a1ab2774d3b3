#include "weir/http/shared_memory_routes.h"

namespace weir::http {

Routes shared_memory_routes(Service& service) {
  std::ignore = service;
  return {};
}

}  // namespace weir::http
