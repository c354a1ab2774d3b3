#pragma once

#include "weir/server/http/router.h"

namespace weir::http {

// A probe's settings, and what it has found.
Routes probe_routes(Service& service);

}  // namespace weir::http
