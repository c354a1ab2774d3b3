#pragma once

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl/context.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/write.hpp>
#include <memory>
#include <tuple>
#include <utility>

#include "weir/base/error.h"
#include "weir/base/tls_identity.h"

namespace weir::http {

using Executor = boost::asio::io_context::executor_type;
using Socket = boost::asio::basic_stream_socket<boost::asio::ip::tcp, Executor>;
using TlsContext = boost::asio::ssl::context;

// Fails unless the key is the certificate's.
Result<std::unique_ptr<TlsContext>> make_tls_context(const TlsIdentity& identity);

// A client's socket, under TLS if there is a context. One read and one write may be outstanding.
class Channel {
 public:
  Channel(Socket socket, TlsContext* context) : socket_(std::move(socket)) {
    std::ignore = socket_.set_option(boost::asio::ip::tcp::no_delay(true), ignored_);
    if (context != nullptr) tls_ = std::make_unique<TlsStream>(socket_, *context);
  }
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;

  [[nodiscard]] Executor executor() { return socket_.get_executor(); }

  // Nothing may be read or written until `done(error)`.
  template <typename Done>
  void open(Done done) {
    if (!tls_) return done(boost::system::error_code());
    tls_->async_handshake(TlsStream::server, std::move(done));
  }

  template <typename... Args>
  void read_some(Args... args) {
    tls_ ? tls_->async_read_some(std::move(args)...) : socket_.async_read_some(std::move(args)...);
  }

  template <typename... Args>
  void write(Args... args) {
    tls_ ? boost::asio::async_write(*tls_, std::move(args)...)
         : boost::asio::async_write(socket_, std::move(args)...);
  }

  void finish_sending() { std::ignore = socket_.shutdown(Socket::shutdown_send, ignored_); }
  void close() { std::ignore = socket_.close(ignored_); }

 private:
  using TlsStream = boost::asio::ssl::stream<Socket&>;

  Socket socket_;
  std::unique_ptr<TlsStream> tls_;
  boost::system::error_code ignored_;
};

}  // namespace weir::http
