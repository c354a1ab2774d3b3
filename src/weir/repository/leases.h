#pragma once

#include <limits>
#include <memory>
#include <mutex>
#include <vector>

#include "weir/base/thread_pool.h"
#include "weir/base/wait_group.h"
#include "weir/model/model.h"

namespace weir {

// Keeps each model serving for as long as anything holds it, and then unloads it on a thread that
// may block: the last to let go is often one of the model's own workers. Thread-safe.
class Leases {
 public:
  // Blocks until every model has been let go.
  ~Leases() { held_.wait(); }

  std::shared_ptr<Model> lend(std::shared_ptr<Model> model);

  // Unloads the models that are still held, giving their requests until `deadline`. Blocks.
  void recall(Time deadline);

 private:
  void retire(std::shared_ptr<Model> model);

  WaitGroup held_;
  std::mutex mutex_;
  std::vector<std::weak_ptr<Model>> lent_;
  ThreadPool unloader_{"weir-unload", 1, std::numeric_limits<std::size_t>::max()};
};

}  // namespace weir
