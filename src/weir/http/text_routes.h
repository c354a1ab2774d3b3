#pragma once

#include <memory>
#include <span>
#include <string>

#include "weir/http/message.h"
#include "weir/service/service.h"

namespace weir::http {

// Starts to answer a request to one of the routes that take text, given the segments of its path.
// If it is to none of them, returns false and leaves the request alone.
bool route_text(Service& service, std::span<const std::string> path, Request& request,
                const std::shared_ptr<Exchange>& exchange);

}  // namespace weir::http
