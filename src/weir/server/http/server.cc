#include "weir/server/http/server.h"

#include <algorithm>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <deque>
#include <limits>
#include <thread>
#include <utility>

#include "weir/base/cpu.h"
#include "weir/base/log.h"
#include "weir/base/text.h"
#include "weir/server/http/connection.h"

namespace weir::http {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;

// An event loop and the threads that turn it.
class Loop {
 public:
  Loop(int threads, const char* name) : context_(threads), work_(context_.get_executor()) {
    for (int i = 0; i < threads; ++i) threads_.emplace_back([this, name] { turn(name); });
  }
  ~Loop() { stop(); }

  [[nodiscard]] Executor executor() { return context_.get_executor(); }

  void stop() {
    context_.stop();
    threads_.clear();
  }

 private:
  void turn(const char* name) {
    name_this_thread(name);
    wait_turn_on_wake();
    while (!context_.stopped()) {
      try {
        context_.run();
      } catch (const std::exception& failure) {
        log::error("a request was dropped: {}", failure.what());
      }
    }
  }

  asio::io_context context_;
  asio::executor_work_guard<Executor> work_;
  std::vector<std::jthread> threads_;
};

std::deque<Loop> make_io_loops() {
  // One loop moves more requests than four cores can run through even a tiny model.
  std::deque<Loop> loops;
  for (int i = 0; i < std::clamp(usable_cores() / 4, 1, 16); ++i) loops.emplace_back(1, "weir-io");
  return loops;
}

class AsioServer final : public Server {
 public:
  AsioServer(const ServerOptions& options, Handler handler)
      : site_{options, std::move(handler),
              [this](auto work) { asio::post(pool_.executor(), std::move(work)); }},
        io_(make_io_loops()),
        pool_(std::clamp(usable_cores() / 2, 1, 16), "weir-codec"),
        acceptor_(io_.front().executor()),
        pause_(io_.front().executor()) {}

  ~AsioServer() override {
    pool_.stop();
    for (Loop& loop : io_) loop.stop();
  }

  Status listen() {
    const ServerOptions& options = site_.options;
    if (options.tls) {
      WEIR_LET(site_.tls, make_tls_context(*options.tls));
    }
    try {
      acceptor_ = Acceptor(acceptor_.get_executor(),
                           {asio::ip::make_address(options.address), options.port});
      // Asio's own backlog of 128 makes a burst of clients wait a second. The kernel caps this.
      acceptor_.listen(std::numeric_limits<std::uint16_t>::max());
    } catch (const boost::system::system_error& failure) {
      const bool taken = failure.code() == asio::error::address_in_use;
      return invalid("can't listen on {}:{}: {}", options.address, options.port,
                     taken ? "the port is already in use; choose another with --http-port"
                           : failure.code().message());
    }
    endpoint_ = acceptor_.local_endpoint();
    asio::post(acceptor_.get_executor(), [this] { accept(); });
    return {};
  }

  [[nodiscard]] std::string url() const override {
    const std::string address = endpoint_.address().to_string();
    return std::format("{}://{}:{}", site_.tls ? "https" : "http",
                       endpoint_.address().is_v6() ? "[" + address + "]" : address, port());
  }

  [[nodiscard]] std::uint16_t port() const override { return endpoint_.port(); }

  void wind_down() override { site_.stopping = true; }

  void drain(Time deadline) override {
    // Polling once at shutdown spares every request a notification.
    while (site_.exchanges > 0 && Clock::now() < deadline) {
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
  }

 private:
  using Acceptor = asio::basic_socket_acceptor<tcp, Executor>;

  void accept() {
    acceptor_.async_accept([this](error_code error, Socket socket) {
      if (!error) {
        accept();
        // Moved to its loop only now, so that no loop's queue ever holds another's socket.
        const Executor loop = io_[next_loop_++ % io_.size()].executor();
        serve_connection(Socket(loop, endpoint_.protocol(), socket.release()), site_);
        return;
      }
      // Most likely out of descriptors, when trying again at once would only spin.
      pause_.expires_after(std::chrono::milliseconds(50));
      pause_.async_wait([this](error_code) { accept(); });
    });
  }

  // Destroyed from the last to the first: work left in the pool holds connections, which need
  // their loops and the site.
  Site site_;
  std::deque<Loop> io_;
  Loop pool_;
  Acceptor acceptor_;
  asio::steady_timer pause_;
  tcp::endpoint endpoint_;
  std::size_t next_loop_ = 0;
};

}  // namespace

Result<Address> resolve(const std::string& host) {
  asio::io_context context;
  error_code error;
  const auto found = tcp::resolver(context).resolve(host, "0", tcp::resolver::passive, error);
  if (error) return invalid("can't find the host {}: {}", quote(host), error.message());
  const auto ipv4 = std::ranges::find_if(
      found, [](const auto& entry) { return entry.endpoint().address().is_v4(); });
  const auto address = (ipv4 != found.end() ? ipv4 : found.begin())->endpoint().address();
  return Address{address.to_string(), address.is_loopback()};
}

Result<std::unique_ptr<Server>> Server::start(const ServerOptions& options, Handler handler) {
  auto server = std::make_unique<AsioServer>(options, std::move(handler));
  WEIR_TRY(server->listen());
  return server;
}

}  // namespace weir::http
