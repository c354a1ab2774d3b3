#pragma once

#include "weir/server/http/router.h"

namespace weir::http {

// What tells of the models, and loads and unloads them.
Routes model_routes(Service& service);

}  // namespace weir::http
