#pragma once

#include "weir/grpc/method.h"
#include "weir/service/service.h"

namespace weir::rpc {

// Paddle Serving's method.
void add_paddle_methods(Methods& methods, Service& service);

}  // namespace weir::rpc
