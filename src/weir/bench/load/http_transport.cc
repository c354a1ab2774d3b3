#include <boost/asio/connect.hpp>
#include <boost/asio/steady_timer.hpp>
#include <deque>
#include <utility>
#include <vector>

#include "weir/bench/load/http_link.h"
#include "weir/bench/load/transport.h"

namespace weir::loadgen {
namespace {

namespace asio = boost::asio;

constexpr std::chrono::seconds kConnectTimeout(5);

class HttpTransport final : public Transport {
 public:
  // Settles on the first of the host's addresses that listens. Throws Asio's errors.
  explicit HttpTransport(const Target& target) {
    const Address& address = target.address;
    peer_.host = address.host;
    if (address.tls) trust(target.authorities);
    const auto endpoints =
        asio::ip::tcp::resolver(peer_.io).resolve(address.host, std::to_string(address.port));
    asio::ip::tcp::socket socket(peer_.io);
    boost::system::error_code outcome = asio::error::timed_out;
    asio::async_connect(
        socket, endpoints,
        [&](boost::system::error_code failure, const asio::ip::tcp::endpoint& endpoint) {
          outcome = failure;
          peer_.endpoint = endpoint;
        });
    peer_.io.run_for(kConnectTimeout);
    if (outcome) throw boost::system::system_error(outcome);
  }

  void send(const Message& message, Tag tag) override {
    if (idle_.empty()) {
      idle_.push_back(&links_.emplace_back(peer_, [this](HttpLink& link, Answer answer) {
        idle_.push_back(&link);
        answer_ = std::move(answer);
      }));
    }
    idle_.back()->send(message, tag);
    idle_.pop_back();
  }

  std::optional<Answer> wait(Time until) override {
    if (peer_.io.stopped()) peer_.io.restart();
    if (until <= Clock::now()) {
      while (!answer_ && peer_.io.poll_one() > 0) {
      }
    } else {
      // A timer, since the io_context's own deadlines are in whole milliseconds.
      if (alarm_.expiry() != until) {
        alarm_.expires_at(until);
        alarm_.async_wait([](auto) {});
      }
      while (!answer_ && Clock::now() < until) peer_.io.run_one();
    }
    return std::exchange(answer_, std::nullopt);
  }

 private:
  void trust(const std::optional<std::string>& authorities) {
    auto& tls = peer_.tls.emplace(asio::ssl::context::tls_client);
    if (authorities) {
      tls.add_certificate_authority(asio::buffer(*authorities));
    } else {
      tls.set_default_verify_paths();
      // Those are where OpenSSL was built, which may not be where this system keeps its own.
      SSL_CTX_load_verify_dir(tls.native_handle(), "/etc/ssl/certs");
    }
    tls.set_verify_mode(asio::ssl::verify_peer);
    tls.set_verify_callback(asio::ssl::host_name_verification(peer_.host));
  }

  HttpPeer peer_;
  asio::steady_timer alarm_{peer_.io};
  std::deque<HttpLink> links_;
  std::vector<HttpLink*> idle_;
  std::optional<Answer> answer_;  // Handlers run one at a time, and each ends one request at most.
};

}  // namespace

Result<std::unique_ptr<Transport>> connect_http(const Target& target) {
  try {
    return std::make_unique<HttpTransport>(target);
  } catch (const boost::system::system_error& failure) {
    if (failure.code().category() == asio::error::get_ssl_category()) {
      return invalid("--ca-file must hold certificates in PEM: {}", failure.code().message());
    }
    return fail(Code::unavailable, "can't connect: {}", failure.code().message());
  }
}

}  // namespace weir::loadgen
