#pragma once

#include "weir/grpc/method.h"
#include "weir/service/service.h"

namespace weir::rpc {

// Triton's shared-memory extensions.
void add_shared_memory_methods(Methods& methods, Service& service);

}  // namespace weir::rpc
