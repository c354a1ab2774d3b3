#pragma once

#include "weir/server/grpc/method.h"

namespace weir::rpc {

// gRPC's reflection, which describes the services of the methods that are already in `methods`.
void add_reflection_methods(Methods& methods);

}  // namespace weir::rpc
