#pragma once

#include <grpcpp/generic/callback_generic_service.h>

#include <cstddef>
#include <memory>
#include <mutex>
#include <vector>

#include "weir/server/grpc/capacity.h"
#include "weir/server/grpc/conversation.h"
#include "weir/server/grpc/method.h"
#include "weir/server/grpc/server.h"

namespace weir::rpc {

// Gives each RPC to the method of its name, once its key has been checked. Generated stubs would
// need that check, and the limits and the log, written out for every method.
class Router final : public grpc::CallbackGenericService {
 public:
  Router(Methods methods, Access access, const ServerOptions& options);

  // Blocks until the actions that are running return.
  ~Router() override;

  // Winds down every stream, and any that opens later.
  void end_streams();

 private:
  grpc::ServerGenericBidiReactor* CreateReactor(
      grpc::GenericCallbackServerContext* context) override;
  void remember(const std::shared_ptr<Conversation>& stream);

  const Methods methods_;
  const Access access_;
  const Access proxied_access_;  // A proxy opens even a server on loopback to other machines.
  const std::size_t max_message_bytes_;
  const std::shared_ptr<Capacity> capacity_;

  std::mutex mutex_;
  std::vector<std::weak_ptr<Conversation>> streams_;
  bool ending_ = false;
};

}  // namespace weir::rpc
