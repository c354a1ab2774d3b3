#pragma once

#include "weir/grpc/method.h"
#include "weir/service/service.h"

namespace weir::rpc {

// The service of proto/tables.proto.
void add_table_methods(Methods& methods, Service& service);

}  // namespace weir::rpc
