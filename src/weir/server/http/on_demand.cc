#include "weir/server/http/on_demand.h"

#include <utility>

namespace weir::http {

Route once_loaded(Service& service, Route route, Wanted wanted) {
  if (!service.on_demand()) return route;
  const auto act = [action = route.action](Visit& visit, Pin pin) {
    visit.exchange = holding(std::move(visit.exchange), std::move(pin));
    return action(visit);
  };
  route.action = [&service, act, refuse = route.refuse,
                  wanted = std::move(wanted)](Visit& visit) -> Status {
    WEIR_LET(const std::string model, wanted(visit));
    WEIR_LET(Pin pin, service.pin(model));
    if (pin) return act(visit, std::move(pin));
    service.wait_for(model, [act, refuse, visit = std::move(visit)](Result<Pin> loaded) mutable {
      const std::shared_ptr<Exchange> exchange = visit.exchange;
      exchange->offload([act, refuse, visit = std::move(visit), loaded] mutable {
        const Status started = loaded.and_then(std::bind_front(act, std::ref(visit)));
        if (!started) visit.exchange->respond(refuse(started.error()));
      });
    });
    return {};
  };
  return route;
}

}  // namespace weir::http
