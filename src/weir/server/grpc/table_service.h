#pragma once

#include "weir/server/grpc/method.h"
#include "weir/server/service.h"

namespace weir::rpc {

// The service of proto/tables.proto.
void add_table_methods(Methods& methods, Service& service);

}  // namespace weir::rpc
