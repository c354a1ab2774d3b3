#pragma once

#include "weir/server/grpc/method.h"
#include "weir/server/service.h"

// Weir's methods, in groups. Each group has a source file of its own.
namespace weir::rpc {

// Inference by the Open Inference Protocol, one request a call or as a stream.
void add_infer_methods(Methods& methods, Service& service);

// What describes the server and its models.
void add_model_methods(Methods& methods, Service& service);

// Paddle Serving's method.
void add_paddle_methods(Methods& methods, Service& service);

// Triton's repository extension: listing, loading and unloading models.
void add_repository_methods(Methods& methods, Service& service);

// Triton's shared-memory extensions.
void add_shared_memory_methods(Methods& methods, Service& service);

// The service of proto/tables.proto.
void add_table_methods(Methods& methods, Service& service);

// gRPC's reflection, which describes the services of the methods that are already in `methods`.
void add_reflection_methods(Methods& methods);

}  // namespace weir::rpc
