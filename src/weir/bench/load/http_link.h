#pragma once

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "weir/bench/load/transport.h"

namespace weir::loadgen {

// What the connections to one server share.
struct HttpPeer {
  boost::asio::io_context io{BOOST_ASIO_CONCURRENCY_HINT_UNSAFE};  // One thread, so no locks.
  boost::asio::ip::tcp::endpoint endpoint;
  std::string host;
  std::optional<boost::asio::ssl::context> tls;
};

// A connection that carries one request at a time, and is opened again whenever it has closed.
class HttpLink {
 public:
  using Done = std::function<void(HttpLink&, Answer)>;

  HttpLink(HttpPeer& peer, Done done) : peer_(peer), done_(std::move(done)), socket_(peer.io) {}

  // `done` is called once, from the peer's io_context. A request is never sent twice.
  void send(const Message& message, Tag tag);

 private:
  using Failure = boost::system::error_code;

  void connect();
  void shake_hands(boost::asio::ssl::context& tls);
  void write();
  void read();
  void parse(Failure failure);
  void deliver();
  void give_up(std::string_view doing, Failure failure);
  void close();

  HttpPeer& peer_;
  Done done_;
  boost::asio::ip::tcp::socket socket_;
  std::unique_ptr<boost::asio::ssl::stream<boost::asio::ip::tcp::socket&>> secure_;
  boost::beast::flat_buffer buffer_;
  std::optional<boost::beast::http::response_parser<boost::beast::http::string_body>> parser_;
  const Message* message_ = nullptr;
  Tag tag_;
  Time idle_since_;
};

}  // namespace weir::loadgen
