#pragma once

#include "weir/http/console_routes.h"
#include "weir/http/message.h"
#include "weir/service/access.h"
#include "weir/service/service.h"

namespace weir::http {

// All of Weir's routes.
Handler make_routes(Service& service, const Access& access, const ConsoleOptions& console,
                    std::size_t max_body_bytes);

}  // namespace weir::http
