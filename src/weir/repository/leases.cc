#include "weir/repository/leases.h"

#include <chrono>
#include <ranges>
#include <tuple>
#include <utility>

#include "weir/base/memory/keeper.h"

namespace weir {

ServableHandle Leases::lend(std::unique_ptr<Servable> servable) {
  ServableHandle lease(servable.release(), [this, counted = held_.enter()](Servable* last) mutable {
    retire(std::unique_ptr<Servable>(last));
    counted.reset();
  });
  const std::scoped_lock lock(mutex_);
  std::erase_if(lent_, [](const auto& lent) { return lent.expired(); });
  lent_.push_back(lease);
  return lease;
}

void Leases::retire(std::unique_ptr<Servable> servable) {
  // No request is left by now, but the probe may have captures to write.
  constexpr auto kProbeGrace = std::chrono::seconds(5);
  auto unload = [servable = std::move(servable), counted = retiring_.enter(),
                 kProbeGrace](const std::stop_token& closing) mutable {
    servable->unload(Clock::now() + (closing.stop_requested() ? Duration() : kProbeGrace));
    servable.reset();
    memory::give_back();
  };
  // The pool has no limit, and is open until every model has come back.
  std::ignore = unloader_.submit(std::move(unload));
}

void Leases::recall(Time deadline) {
  std::unique_lock lock(mutex_);
  const auto lent = lent_;
  lock.unlock();
  // The newest first, so that an ensemble can send its last steps.
  for (const auto& lease : lent | std::views::reverse) {
    if (const auto servable = lease.lock()) servable->unload(deadline);
  }
}

}  // namespace weir
