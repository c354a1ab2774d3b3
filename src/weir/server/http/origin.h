#pragma once

#include "weir/server/http/message.h"

// A browser sends requests to any address for any page. These tell such requests apart.
namespace weir::http {

// Refuses a page that this server did not serve.
Status require_own_origin(const HttpRequest& request);

// Refuses a Host that is a domain's name, since its owner can point that at this machine.
// Refuses what a proxy passed on too, since that makes any client look local.
Status require_local_host(const HttpRequest& request);

}  // namespace weir::http
