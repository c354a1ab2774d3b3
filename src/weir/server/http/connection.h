#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>

#include "weir/server/http/channel.h"
#include "weir/server/http/message.h"
#include "weir/server/http/server.h"

namespace weir::http {

// What the connections of a server have in common.
struct Site {
  ServerOptions options;
  Handler handler;
  std::function<void(std::move_only_function<void()>)> offload;
  std::unique_ptr<TlsContext> tls;

  std::atomic<bool> stopping = false;
  std::atomic<std::size_t> connections = 0;
  std::atomic<std::size_t> exchanges = 0;  // Requests that have begun and are not yet answered.
};

// Serves a client on its socket's thread, until it leaves or breaks a limit.
void serve_connection(Socket socket, Site& site);

}  // namespace weir::http
