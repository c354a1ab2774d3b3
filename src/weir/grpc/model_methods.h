#pragma once

#include "weir/grpc/method.h"
#include "weir/service/service.h"

namespace weir::rpc {

// What describes the server and its models.
void add_model_methods(Methods& methods, Service& service);

}  // namespace weir::rpc
