#pragma once

#include <grpcpp/support/status.h>

#include "weir/base/error.h"

namespace weir::rpc {

grpc::Status status_of(const Error& error);

}  // namespace weir::rpc
