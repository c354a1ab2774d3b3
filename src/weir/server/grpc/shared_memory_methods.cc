#include "weir/server/grpc/methods.h"

#include "weir/proto/inference.pb.h"

namespace weir::rpc {
namespace {

Result<inference::SystemSharedMemoryStatusResponse> list_regions(
    Service& service, const inference::SystemSharedMemoryStatusRequest& request) {
  WEIR_LET(const auto regions, service.shared_memory().list(request.name()));
  inference::SystemSharedMemoryStatusResponse reply;
  for (const Region& region : regions) {
    auto& status = (*reply.mutable_regions())[region.name];
    status.set_name(region.name);
    status.set_key(region.key);
    status.set_offset(region.offset);
    status.set_byte_size(region.bytes);
  }
  return reply;
}

Result<inference::SystemSharedMemoryRegisterResponse> register_region(
    Service& service, const inference::SystemSharedMemoryRegisterRequest& request) {
  WEIR_TRY(service.shared_memory().add(
      {request.name(), request.key(), request.offset(), request.byte_size()}));
  return {};
}

Result<inference::SystemSharedMemoryUnregisterResponse> unregister_region(
    Service& service, const inference::SystemSharedMemoryUnregisterRequest& request) {
  service.shared_memory().remove(request.name());
  return {};
}

// There are never any regions on a GPU, but clients list and clear them as a matter of course.
template <typename CudaRequest, typename EmptyReply>
Method cuda_method(std::string_view name) {
  return unary<CudaRequest>(name, Role::admin, [](const auto&) { return Result<EmptyReply>(); });
}

}  // namespace

void add_shared_memory_methods(Methods& methods, Service& service) {
  methods.append_range(Methods{
      unary("/inference.GRPCInferenceService/SystemSharedMemoryStatus", Role::admin, service,
            list_regions),
      unary("/inference.GRPCInferenceService/SystemSharedMemoryRegister", Role::admin, service,
            register_region),
      unary("/inference.GRPCInferenceService/SystemSharedMemoryUnregister", Role::admin, service,
            unregister_region),
      cuda_method<inference::CudaSharedMemoryStatusRequest,
                  inference::CudaSharedMemoryStatusResponse>(
          "/inference.GRPCInferenceService/CudaSharedMemoryStatus"),
      cuda_method<inference::CudaSharedMemoryUnregisterRequest,
                  inference::CudaSharedMemoryUnregisterResponse>(
          "/inference.GRPCInferenceService/CudaSharedMemoryUnregister"),
  });
}

}  // namespace weir::rpc
