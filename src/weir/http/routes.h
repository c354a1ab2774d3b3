#pragma once

#include "weir/http/message.h"
#include "weir/service/service.h"

namespace weir::http {

// The Open Inference Protocol under /v2, the routes for text, and Weir's own under /weir.
Handler make_routes(Service& service);

}  // namespace weir::http
