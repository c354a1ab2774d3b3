#pragma once

#include "weir/server/http/router.h"

namespace weir::http {

// Triton's system shared-memory extension.
Routes shared_memory_routes(Service& service);

}  // namespace weir::http
