#pragma once

#include "weir/server/grpc/method.h"
#include "weir/server/service.h"

namespace weir::rpc {

// What describes the server and its models.
void add_model_methods(Methods& methods, Service& service);

}  // namespace weir::rpc
