#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <thread>

#include "weir/server/grpc/method.h"
#include "weir/server/service.h"

namespace weir::rpc {

// Whether the server is live and ready, by gRPC's own protocol and the Open Inference Protocol.
class Health {
 public:
  explicit Health(const Service& service) : service_(service) {}

  // It must outlive them. Checks may name the service of any method that is already in `methods`.
  void add_methods(Methods& methods);

  void withdraw();

 private:
  [[nodiscard]] bool ready() const { return service_.ready() && !withdrawn_; }
  Status watch(const std::shared_ptr<Call>& call);
  void tell_watchers();

  const Service& service_;
  std::set<std::string, std::less<>> services_ = {""};
  std::atomic<bool> withdrawn_ = false;

  std::recursive_mutex mutex_;  // An update may end its call, which then removes its watcher.
  std::set<std::shared_ptr<Call>> watchers_;
  bool told_ready_ = false;
  std::jthread poller_;  // From the first watcher on.
};

}  // namespace weir::rpc
