#pragma once

#include "weir/server/http/router.h"

namespace weir::http {

// Paddle Serving's route.
Routes paddle_routes(Service& service);

}  // namespace weir::http
