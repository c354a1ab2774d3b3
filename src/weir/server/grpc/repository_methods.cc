#include "weir/server/grpc/methods.h"

#include <string>
#include <vector>

#include "weir/proto/inference.pb.h"

namespace weir::rpc {
namespace {

Result<inference::RepositoryIndexResponse> list_models(
    Service& service, const inference::RepositoryIndexRequest& request) {
  inference::RepositoryIndexResponse reply;
  for (const IndexEntry& entry : service.index(request.ready())) {
    auto& model = *reply.add_models();
    model.set_name(entry.name);
    if (entry.version) model.set_version(std::to_string(*entry.version));
    model.set_state(to_string(entry.state));
    model.set_reason(entry.reason);
  }
  return reply;
}

template <typename EmptyReply>
StatusCompletion acknowledge(const std::shared_ptr<Call>& call) {
  return [call](const Status& status) {
    status ? call->respond(EmptyReply()) : call->refuse(status.error());
  };
}

Status load_model(Service& service, const std::shared_ptr<Call>& call) {
  inference::RepositoryModelLoadRequest request;
  WEIR_TRY(call->read(request));
  call->record().model = request.model_name();
  std::vector<std::string> parameters;
  for (const auto& parameter : request.parameters()) parameters.push_back(parameter.first);
  return service.request_load(request.model_name(), parameters,
                              acknowledge<inference::RepositoryModelLoadResponse>(call));
}

Status unload_model(Service& service, const std::shared_ptr<Call>& call) {
  inference::RepositoryModelUnloadRequest request;
  WEIR_TRY(call->read(request));
  call->record().model = request.model_name();
  const bool with_steps = (*request.mutable_parameters())["unload_dependents"].bool_param();
  return service.request_unload(request.model_name(), with_steps,
                                acknowledge<inference::RepositoryModelUnloadResponse>(call));
}

}  // namespace

void add_repository_methods(Methods& methods, Service& service) {
  methods.append_range(Methods{
      unary("/inference.GRPCInferenceService/RepositoryIndex", Role::admin, service, list_models,
            Pace::blocking),
      {"/inference.GRPCInferenceService/RepositoryModelLoad", Role::admin,
       std::bind_front(load_model, std::ref(service))},
      {"/inference.GRPCInferenceService/RepositoryModelUnload", Role::admin,
       std::bind_front(unload_model, std::ref(service))},
  });
}

}  // namespace weir::rpc
