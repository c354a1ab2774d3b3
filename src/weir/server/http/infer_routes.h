#pragma once

#include "weir/server/http/router.h"

namespace weir::http {

// Inference by the Open Inference Protocol.
Routes infer_routes(Service& service);

}  // namespace weir::http
