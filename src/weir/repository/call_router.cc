#include "weir/repository/call_router.h"

#include <algorithm>
#include <optional>
#include <set>
#include <vector>

#include "weir/base/text.h"

namespace weir {

struct CallRouter::InFlight {
  ServableHandle callee;
  Pin pin;
  Completion done;
  std::optional<std::stop_callback<std::function<void()>>> on_stop;
};

void CallRouter::call(ModelCall call, Completion done) {
  const auto name = demand_ != nullptr ? registry_->model_called(call.model) : std::nullopt;
  if (!name) return send(std::move(call), nullptr, std::move(done));
  demand_->wait_for(
      *name, [this, call = std::move(call), done = std::move(done)](Result<Pin> pin) mutable {
        if (!pin) return done(std::unexpected(pin.error()));
        send(std::move(call), *std::move(pin), std::move(done));
      });
}

void CallRouter::send(ModelCall call, Pin pin, Completion done) {
  const auto served = registry_->resolve(call.model, call.version);
  const auto edge =
      served.and_then([&](const Served& found) { return add_edge(call.caller, *found.handle); });
  if (!edge) return done(std::unexpected(edge.error()));
  const auto flight = std::make_shared<InFlight>(served->handle, std::move(pin), std::move(done));
  const auto finish = [this, flight, at = *edge](Result<Reply> reply) {
    std::unique_lock lock(mutex_);
    edges_.erase(at);
    lock.unlock();
    flight->done(std::move(reply));
  };
  auto handle = served->handle->submit(std::move(call.request), finish);
  if (!handle) return finish(std::unexpected(std::move(handle).error()));
  // It cancels a copy, since that may complete the call and so destroy the callback.
  flight->on_stop.emplace(call.stop,
                          [request = *std::move(handle)] { RequestHandle(request).cancel(); });
}

Result<std::list<CallRouter::Edge>::iterator> CallRouter::add_edge(const std::string& caller,
                                                                   const Servable& callee) {
  const std::scoped_lock lock(mutex_);
  std::set<const Servable*> reached = {&callee};
  for (std::vector left = {&callee}; !left.empty();) {
    const Servable& model = *left.back();
    left.pop_back();
    if (model.uses(caller)) {
      return invalid(
          "model {} can't call model {}, which leads back to it: a cycle of calls would never end",
          quote(caller), quote(callee.view().name));
    }
    for (const Edge& edge : edges_) {
      if (model.uses(edge.caller) && reached.insert(edge.callee).second) {
        left.push_back(edge.callee);
      }
    }
  }
  return edges_.emplace(edges_.end(), caller, &callee);
}

}  // namespace weir
