#pragma once

#include "weir/grpc/method.h"
#include "weir/service/service.h"

namespace weir::rpc {

// Triton's repository extension: listing, loading and unloading models.
void add_repository_methods(Methods& methods, Service& service);

}  // namespace weir::rpc
