#include "weir/http/table_routes.h"

namespace weir::http {

Routes table_routes(Service& service) {
  std::ignore = service;
  return {};
}

}  // namespace weir::http
