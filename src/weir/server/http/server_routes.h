#pragma once

#include "weir/server/http/router.h"

namespace weir::http {

// What tells of the server as a whole.
Routes server_routes(Service& service);

}  // namespace weir::http
