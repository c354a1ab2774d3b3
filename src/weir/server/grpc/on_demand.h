#pragma once

#include <functional>
#include <memory>
#include <string>

#include "weir/server/grpc/method.h"

namespace weir::rpc {

// Calls `act` once the model is loaded, or can't be. That is at once unless models load on demand.
// The call that it gets keeps the model from being evicted.
void once_loaded(Service& service, const std::string& model, const std::shared_ptr<Call>& call,
                 std::move_only_function<void(Result<std::shared_ptr<Call>>)> act);

// As unary(), for a request that names a model.
template <typename Request, typename Reply>
Method unary_once_loaded(std::string_view name, Service& service,
                         Result<Reply> (*answer)(Service&, const Request&)) {
  const auto action = [&service, answer](const std::shared_ptr<Call>& call) -> Status {
    Request request;
    WEIR_TRY(call->read(request));
    once_loaded(service, request.name(), call, [&service, answer, call, request](const auto& held) {
      const auto reply = held.and_then([&](const auto&) { return answer(service, request); });
      reply ? call->respond(*reply) : call->refuse(reply.error());
    });
    return {};
  };
  return {name, Role::user, action};
}

}  // namespace weir::rpc
