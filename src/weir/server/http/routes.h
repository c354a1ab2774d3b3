#pragma once

#include "weir/server/access.h"
#include "weir/server/http/console_routes.h"
#include "weir/server/http/message.h"
#include "weir/server/service.h"

namespace weir::http {

// All of Weir's routes.
Handler make_routes(Service& service, const Access& access, const ConsoleOptions& console,
                    std::size_t max_body_bytes);

}  // namespace weir::http
