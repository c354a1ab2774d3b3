#include "weir/server/grpc/on_demand.h"

#include <utility>

namespace weir::rpc {

void once_loaded(Service& service, const std::string& model, const std::shared_ptr<Call>& call,
                 std::move_only_function<void(Result<std::shared_ptr<Call>>)> act) {
  if (!service.on_demand()) return act(call);
  const auto pinned = std::bind_front(holding<Call>, call);
  if (const auto pin = service.pin(model); !pin || *pin) return act(pin.transform(pinned));
  service.wait_for(model, [call, pinned, act = std::move(act)](const Result<Pin>& loaded) mutable {
    call->offload([held = loaded.transform(pinned), act = std::move(act)] mutable { act(held); });
  });
}

}  // namespace weir::rpc
