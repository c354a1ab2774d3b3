#pragma once

#include "weir/http/router.h"

namespace weir::http {

// Paddle Serving's route.
Routes paddle_routes(Service& service);

}  // namespace weir::http
