#pragma once

#include "weir/server/grpc/method.h"
#include "weir/server/service.h"

namespace weir::rpc {

// Triton's repository extension: listing, loading and unloading models.
void add_repository_methods(Methods& methods, Service& service);

}  // namespace weir::rpc
