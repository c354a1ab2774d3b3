#pragma once

#include <atomic>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <cstddef>
#include <functional>

#include "weir/http/message.h"
#include "weir/http/server.h"

namespace weir::http {

using Executor = boost::asio::io_context::executor_type;
using Socket = boost::asio::basic_stream_socket<boost::asio::ip::tcp, Executor>;

// What the connections of a server have in common.
struct Site {
  ServerOptions options;
  Handler handler;
  std::function<void(std::move_only_function<void()>)> offload;

  std::atomic<std::size_t> connections = 0;
  std::atomic<std::size_t> exchanges = 0;   // Requests that are read and not yet answered.
  std::atomic<std::size_t> held_bytes = 0;  // Of those, and of the requests being read.
};

// Serves a client on its socket's thread, until it leaves or breaks a limit.
void serve_connection(Socket socket, Site& site);

}  // namespace weir::http
