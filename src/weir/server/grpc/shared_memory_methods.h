#pragma once

#include "weir/server/grpc/method.h"
#include "weir/server/service.h"

namespace weir::rpc {

// Triton's shared-memory extensions.
void add_shared_memory_methods(Methods& methods, Service& service);

}  // namespace weir::rpc
