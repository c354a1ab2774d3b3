#pragma once

#include "weir/server/grpc/method.h"
#include "weir/server/service.h"

namespace weir::rpc {

// Paddle Serving's method.
void add_paddle_methods(Methods& methods, Service& service);

}  // namespace weir::rpc
