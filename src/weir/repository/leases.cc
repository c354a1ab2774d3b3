#include "weir/repository/leases.h"

#include <malloc.h>

#include <chrono>
#include <tuple>
#include <utility>

namespace weir {

std::shared_ptr<Model> Leases::lend(std::shared_ptr<Model> model) {
  held_.enter();
  Model* const pointer = model.get();
  std::shared_ptr<Model> lease(
      pointer, [this, owner = std::move(model)](Model*) mutable { retire(std::move(owner)); });
  const std::scoped_lock lock(mutex_);
  std::erase_if(lent_, [](const auto& lent) { return lent.expired(); });
  lent_.push_back(lease);
  return lease;
}

void Leases::retire(std::shared_ptr<Model> model) {
  // No request is left by now, but the probe may have captures to write.
  constexpr auto kProbeGrace = std::chrono::seconds(5);
  auto unload = [model = std::move(model), kProbeGrace](const std::stop_token& closing) mutable {
    model->unload(Clock::now() + (closing.stop_requested() ? Duration() : kProbeGrace));
    model.reset();
    malloc_trim(0);
  };
  // The pool has no limit, and is open until every model has come back.
  std::ignore = unloader_.submit(std::move(unload));
  held_.leave();
}

void Leases::recall(Time deadline) {
  std::unique_lock lock(mutex_);
  const auto lent = lent_;
  lock.unlock();
  for (const auto& lease : lent) {
    if (const auto model = lease.lock()) model->unload(deadline);
  }
}

}  // namespace weir
