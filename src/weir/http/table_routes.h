#pragma once

#include "weir/http/router.h"

namespace weir::http {

// Parameter tables.
Routes table_routes(Service& service);

}  // namespace weir::http
