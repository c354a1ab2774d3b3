#pragma once

#include "weir/server/http/router.h"

namespace weir::http {

// Parameter tables.
Routes table_routes(Service& service);

}  // namespace weir::http
