#pragma once

#include <limits>
#include <memory>
#include <mutex>
#include <vector>

#include "weir/base/thread_pool.h"
#include "weir/base/wait_group.h"
#include "weir/model/servable.h"

namespace weir {

// Keeps each servable serving for as long as anything holds it, and then unloads it on a thread
// that may block: the last to let go is often one of its own workers. Thread-safe.
class Leases {
 public:
  // Blocks until every one has been let go.
  ~Leases() { held_.wait(); }

  ServableHandle lend(std::unique_ptr<Servable> servable);

  // Blocks until those that have been let go are unloaded.
  void finish_retiring() { retiring_.wait(); }

  // Unloads those that are still held, giving their requests until `deadline`. Blocks.
  void recall(Time deadline);

 private:
  void retire(std::unique_ptr<Servable> servable);

  WaitGroup held_;
  WaitGroup retiring_;
  std::mutex mutex_;
  std::vector<std::weak_ptr<Servable>> lent_;
  ThreadPool unloader_{"weir-unload", 1, std::numeric_limits<std::size_t>::max()};
};

}  // namespace weir
