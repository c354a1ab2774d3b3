#pragma once

#include "weir/server/grpc/method.h"
#include "weir/server/service.h"

namespace weir::rpc {

// Inference by the Open Inference Protocol, one request a call or as a stream.
void add_infer_methods(Methods& methods, Service& service);

}  // namespace weir::rpc
