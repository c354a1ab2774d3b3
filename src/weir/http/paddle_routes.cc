#include "weir/http/paddle_routes.h"

namespace weir::http {

Routes paddle_routes(Service& service) {
  std::ignore = service;
  return {};
}

}  // namespace weir::http
