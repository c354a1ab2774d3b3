#include "weir/bench/load/http_link.h"

#include <poll.h>

#include <array>
#include <boost/asio/write.hpp>
#include <boost/beast/http/error.hpp>
#include <utility>

#include "weir/base/text.h"
#include "weir/bench/load/codec.h"

namespace weir::loadgen {
namespace {

namespace asio = boost::asio;

constexpr std::size_t kReadBytes = 64 << 10;
constexpr std::uint32_t kMaxHeaderBytes = 64 << 10;
// Servers close connections that idle. One in steady use is not worth a system call to ask.
constexpr Duration kSurelyOpenFor = std::chrono::milliseconds(20);

bool has_hung_up(int socket) {
  pollfd idle{.fd = socket, .events = POLLIN};
  return ::poll(&idle, 1, 0) != 0;
}

}  // namespace

void HttpLink::send(const Message& message, Tag tag) {
  message_ = &message;
  tag_ = tag;
  if (!socket_.is_open() ||
      (Clock::now() - idle_since_ > kSurelyOpenFor && has_hung_up(socket_.native_handle()))) {
    connect();
  } else {
    write();
  }
}

void HttpLink::connect() {
  close();
  socket_.async_connect(peer_.endpoint, [this](Failure failure) {
    if (!failure) failure = socket_.set_option(asio::ip::tcp::no_delay(true), failure);
    if (failure) return give_up("connect", failure);
    peer_.tls ? shake_hands(*peer_.tls) : write();
  });
}

void HttpLink::shake_hands(asio::ssl::context& tls) {
  secure_ = std::make_unique<asio::ssl::stream<asio::ip::tcp::socket&>>(socket_, tls);
  SSL_set_tlsext_host_name(secure_->native_handle(), peer_.host.c_str());
  secure_->async_handshake(asio::ssl::stream_base::client, [this](Failure failure) {
    failure ? give_up("set up TLS", failure) : write();
  });
}

void HttpLink::write() {
  parser_.emplace().eager(true);
  parser_->header_limit(kMaxHeaderBytes);
  parser_->body_limit(kMaxReplyBytes);
  const std::array request = {asio::buffer(message_->head), asio::buffer(message_->body)};
  // Even after a failure: a server that refuses a request part way may have said why.
  auto then_read = [this](Failure, std::size_t) { read(); };
  secure_ ? asio::async_write(*secure_, request, then_read)
          : asio::async_write(socket_, request, then_read);
}

void HttpLink::read() {
  auto then_parse = [this](Failure failure, std::size_t size) {
    buffer_.commit(size);
    parse(failure);
  };
  secure_ ? secure_->async_read_some(buffer_.prepare(kReadBytes), then_parse)
          : socket_.async_read_some(buffer_.prepare(kReadBytes), then_parse);
}

// NOLINTBEGIN(bugprone-unchecked-optional-access): write() has made the parser.
void HttpLink::parse(Failure failure) {
  if (failure == asio::error::eof && parser_->is_header_done()) {
    parser_->put_eof(failure);  // Which ends a reply that gave no length.
  } else if (!failure) {
    buffer_.consume(parser_->put(buffer_.data(), failure));
  }
  if (failure == boost::beast::http::error::bad_version) {
    give_up("read the reply as HTTP/1.1 (a gRPC port needs grpc://)", failure);
  } else if (failure && failure != boost::beast::http::error::need_more) {
    give_up("read the reply", failure);
  } else {
    parser_->is_done() ? deliver() : read();
  }
}

void HttpLink::deliver() {
  idle_since_ = Clock::now();
  if (!parser_->keep_alive() || buffer_.size() > 0) close();
  auto& reply = parser_->get();
  if (reply.result_int() != 200) {
    const Error refusal = read_refusal(reply.result_int(), reply.body());
    done_(*this, {tag_, idle_since_, std::unexpected(refusal)});
    return;
  }
  const auto json_size = parse_number<std::size_t>(reply["Inference-Header-Content-Length"]);
  done_(*this, {tag_, idle_since_, Body{std::move(reply.body()), json_size}});
}
// NOLINTEND(bugprone-unchecked-optional-access)

void HttpLink::give_up(std::string_view doing, Failure failure) {
  close();
  const std::string cause =
      failure == asio::error::eof ? "the server closed the connection" : failure.message();
  done_(*this, {tag_, Clock::now(), fail(Code::unavailable, "can't {}: {}", doing, cause)});
}

void HttpLink::close() {
  socket_ = asio::ip::tcp::socket(peer_.io);
  secure_.reset();
  buffer_.clear();
}

}  // namespace weir::loadgen
