#pragma once

#include <grpcpp/support/byte_buffer.h>

#include <memory>
#include <string>

#include "weir/server/access.h"
#include "weir/server/grpc/capacity.h"
#include "weir/server/grpc/conversation.h"
#include "weir/server/grpc/method.h"

namespace weir::rpc {

// Who opened an RPC, and what for. As its Listener, it makes a Call of each request.
struct Caller {
  const Method* method;  // These two last until the pools are closed.
  const Access* access;
  std::shared_ptr<Capacity> capacity;
  std::string key;
  std::string request_id;
  std::string traceparent;
  std::string tracestate;

  void operator()(const std::shared_ptr<Conversation>& conversation, Conversation::Turn turn,
                  grpc::ByteBuffer& request) const;
};

}  // namespace weir::rpc
