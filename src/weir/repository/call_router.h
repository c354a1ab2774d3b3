#pragma once

#include <list>
#include <mutex>
#include <string>

#include "weir/repository/demand.h"
#include "weir/repository/registry.h"
#include "weir/tasks/script/settings.h"

namespace weir {

// Takes the calls of scripts to their models, and refuses one that would close a cycle. A script is
// busy while it waits, so a cycle would never end, even one that two clients enter from either
// side. Thread-safe.
class CallRouter {
 public:
  // `demand` is null unless models load on demand.
  CallRouter(const Registry& registry, Demand* demand) : registry_(&registry), demand_(demand) {}

  // A CallModel.
  void call(ModelCall call, Completion done);

 private:
  struct Edge {
    std::string caller;
    const Servable* callee;
  };
  struct InFlight;

  void send(ModelCall call, Pin pin, Completion done);
  Result<std::list<Edge>::iterator> add_edge(const std::string& caller, const Servable& callee);

  const Registry* registry_;
  Demand* demand_;
  std::mutex mutex_;
  std::list<Edge> edges_;  // The calls in flight.
};

}  // namespace weir
