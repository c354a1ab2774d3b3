#include "weir/server/http/connection.h"

#include <algorithm>
#include <array>
#include <boost/asio/basic_waitable_timer.hpp>
#include <boost/asio/dispatch.hpp>
#include <boost/asio/post.hpp>
#include <mutex>
#include <utility>

#include "weir/base/log.h"
#include "weir/base/memory/budget.h"
#include "weir/server/http/request_parser.h"
#include "weir/server/http/response_head.h"
#include "weir/server/request_record.h"

namespace weir::http {
namespace {

namespace asio = boost::asio;
using boost::system::error_code;

constexpr auto kIdleTimeout = std::chrono::seconds(75);

// A client that trickles bytes never stalls, so it must also keep up this average.
constexpr double kLeastBytesPerSecond = 8 << 10;

class Connection;

class PendingExchange final : public Exchange,
                              public std::enable_shared_from_this<PendingExchange> {
 public:
  PendingExchange(std::shared_ptr<Connection> connection, Site& site)
      : connection_(std::move(connection)), site_(&site) {}
  ~PendingExchange() override;

  void respond(Response&& response) override;

  void on_hangup(std::move_only_function<void()> action) override {
    std::unique_lock lock(mutex_);
    if (!hung_up_) {
      on_hangup_ = std::move(action);
      return;
    }
    lock.unlock();
    action();
  }

  void offload(std::move_only_function<void()> work) override {
    site_->offload([self = shared_from_this(), work = std::move(work)] mutable {
      if (!self->hung_up_) work();
    });
  }

  Status hold(std::size_t bytes) override;
  void release() override;
  Status hold_reply(std::size_t bytes) override;

  void hang_up() {
    std::unique_lock lock(mutex_);
    hung_up_ = true;
    auto action = std::exchange(on_hangup_, nullptr);
    lock.unlock();
    if (action) action();
  }

 private:
  std::shared_ptr<Connection> connection_;  // Until the response.
  Site* site_;
  std::mutex mutex_;
  std::atomic<bool> hung_up_ = false;
  std::move_only_function<void()> on_hangup_;
};

// A read is kept outstanding in every state, which is how a hangup is noticed while a request
// waits.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Socket socket, Site& site)
      : site_(&site),
        late_(site.stopping),
        channel_(std::move(socket), site.tls.get()),
        timer_(channel_.executor()),
        parser_(site.options.max_body_bytes) {
    ++site_->connections;
  }

  ~Connection() {
    release();
    --site_->connections;
  }

  [[nodiscard]] Executor executor() { return channel_.executor(); }

  void start() {
    enter(State::opening);
    watch();
    channel_.open(
        [self = shared_from_this()](error_code error) { error ? self->close() : self->on_open(); });
  }

  void send(Response&& response) {
    if (state_ == State::closed) return;
    enter(State::writing);
    response_ = std::move(response);
    request_memory.set(0);
    reply_memory.set(static_cast<std::int64_t>(response_.size()));
    if (site_->stopping) manner_.keep_alive = false;
    if (!sending_continue_) write_response();
  }

  // While a request is being handled, these are its exchange's.
  memory::Charge request_memory{memory::Use::requests};
  memory::Charge reply_memory{memory::Use::replies};

 private:
  enum class State : std::uint8_t { opening, idle, reading, handling, writing, lingering, closed };

  void on_open() {
    if (state_ == State::closed) return;
    enter(State::idle);
    if (site_->connections > site_->options.max_connections) {
      refuse(error_response(503, std::format("the server has its limit of {} connections",
                                             site_->options.max_connections)));
    }
    read();
  }

  void write_response() {
    write_head(response_, manner_, head_);
    buffers_ = {asio::buffer(head_)};
    if (!manner_.head_only) {
      buffers_.emplace_back(asio::buffer(response_.body));
      if (response_.binary) {
        for (const Tensor& tensor : *response_.binary) {
          buffers_.emplace_back(tensor.bytes().data(), tensor.bytes().size());
        }
      }
    }
    const auto progress = [this](error_code error, std::size_t sent) -> std::size_t {
      if (sent > 0) extend_deadline(sent);
      return error ? 0 : std::numeric_limits<std::int32_t>::max();
    };
    channel_.write(
        std::span<const asio::const_buffer>(buffers_), progress,
        [self = shared_from_this()](error_code error, std::size_t) { self->on_sent(error); });
  }

  void enter(State state) {
    state_ = state;
    entered_ = Clock::now();
    const Duration patience = site_->options.client_timeout;
    deadline_ =
        entered_ + (state == State::idle ? std::max<Duration>(kIdleTimeout, patience) : patience);
    if (state == State::handling) deadline_ = Time::max();
  }

  void extend_deadline(std::size_t bytes_so_far) {
    const Time earned =
        entered_ + from_seconds(static_cast<double>(bytes_so_far) / kLeastBytesPerSecond);
    deadline_ = std::min(Clock::now(), earned) + site_->options.client_timeout;
  }

  // No deadline is ever set nearer than client_timeout, so requests need not touch the timer.
  void watch() {
    timer_.expires_at(std::min(deadline_, Clock::now() + site_->options.client_timeout));
    timer_.async_wait([self = shared_from_this()](error_code) {
      if (Clock::now() >= self->deadline_) self->on_deadline();
      if (self->state_ != State::closed) self->watch();
    });
  }

  void on_deadline() {
    if (state_ != State::reading) return close();
    refuse(error_response(
        408, std::format("the request stalled for {:g} s, or came at under {} bytes a second",
                         to_seconds(site_->options.client_timeout), kLeastBytesPerSecond)));
  }

  void read() {
    // A client that sends far ahead of its responses is left to wait.
    if (read_pending_ || state_ == State::closed || unparsed_.size() > kMaxHeaderBytes) return;
    read_pending_ = true;
    channel_.read_some(asio::buffer(chunk_),
                       [self = shared_from_this()](error_code error, std::size_t size) {
                         self->read_pending_ = false;
                         error ? self->close() : self->on_bytes({self->chunk_.data(), size});
                       });
  }

  void on_bytes(std::string_view bytes) {
    if (state_ == State::closed) return;
    try {
      if (unparsed_.empty()) {
        unparsed_ = bytes.substr(parse(bytes));
      } else {
        unparsed_ += bytes;
        unparsed_.erase(0, parse(unparsed_));
      }
    } catch (const std::bad_alloc&) {
      return close();
    }
    read();
  }

  // Returns how many of the bytes it is done with.
  std::size_t parse(std::string_view bytes) {
    if (state_ == State::lingering) return bytes.size();
    if (bytes.empty() || (state_ != State::idle && state_ != State::reading)) return 0;
    if (state_ == State::idle) {
      // Old clients end a body with a blank line.
      if (const std::size_t blank = std::min(bytes.find_first_not_of("\r\n"), bytes.size());
          blank > 0) {
        return blank + parse(bytes.substr(blank));
      }
      enter(State::reading);
      owes_response_ = true;
      ++site_->exchanges;
    }
    auto used = parser_.feed(bytes);
    if (const Status held = request_memory.grow(used.value_or(0)); used && !held) {
      used = std::unexpected(error_response(held.error()));
    }
    if (!used) {
      refuse(std::move(used).error());
      return bytes.size();
    }
    if (parser_.done()) {
      handle();
    } else {
      extend_deadline(request_memory.bytes());
      if (parser_.take_continue()) send_continue();
    }
    return *used;
  }

  void release() {
    request_memory.set(0);
    reply_memory.set(0);
    if (std::exchange(owes_response_, false)) --site_->exchanges;
  }

  void send_continue() {
    constexpr std::string_view kContinue = "HTTP/1.1 100 Continue\r\n\r\n";
    sending_continue_ = true;
    channel_.write(asio::buffer(kContinue), [self = shared_from_this()](error_code, std::size_t) {
      self->sending_continue_ = false;
      if (self->state_ == State::writing) self->write_response();
    });
  }

  void handle() {
    enter(State::handling);
    manner_ = parser_.manner();
    const auto exchange = std::make_shared<PendingExchange>(shared_from_this(), *site_);
    exchange_ = exchange;
    try {
      HttpRequest request = parser_.take();
      request.late = late_;
      site_->handler.answer(std::move(request), exchange);
    } catch (const std::exception& failure) {
      log::error("a request was dropped: {}", failure.what());  // The exchange answers for it.
    }
  }

  void refuse(Response response) {
    const std::string_view route = site_->handler.route_of(parser_.take());
    RequestRecord("http", route, "").finish(response.status, response.error);
    manner_ = {};
    send(std::move(response));
  }

  void on_sent(error_code error) {
    response_ = {};
    release();
    if (error || state_ == State::closed) return close();
    if (manner_.keep_alive) {
      enter(State::idle);
    } else {
      // Closing with bytes unread would reset the connection, and lose the response with it.
      channel_.finish_sending();
      enter(State::lingering);
    }
    on_bytes({});
  }

  void close() {
    state_ = State::closed;
    channel_.close();
    timer_.cancel();
    if (const auto exchange = std::exchange(exchange_, {}).lock()) exchange->hang_up();
  }

  Site* site_;
  const bool late_;
  Channel channel_;
  asio::basic_waitable_timer<Clock, asio::wait_traits<Clock>, Executor> timer_;
  State state_ = State::opening;
  Time entered_;
  Time deadline_;

  bool read_pending_ = false;
  std::array<char, 16 << 10> chunk_;
  std::string unparsed_;
  RequestParser parser_;

  bool owes_response_ = false;
  bool sending_continue_ = false;
  std::weak_ptr<PendingExchange> exchange_;
  RequestParser::Manner manner_;
  Response response_;
  std::string head_;
  std::vector<asio::const_buffer> buffers_;
};

PendingExchange::~PendingExchange() {
  if (!connection_ || hung_up_) return;
  try {
    respond(
        error_response(500, "the server dropped the request, for lack of memory or at shutdown"));
  } catch (...) {  // NOLINT(bugprone-empty-catch): with no memory even for that, the client waits.
  }
}

Status PendingExchange::hold(std::size_t bytes) { return connection_->request_memory.grow(bytes); }
void PendingExchange::release() { connection_->request_memory.set(0); }

Status PendingExchange::hold_reply(std::size_t bytes) {
  return connection_->reply_memory.resize(bytes);
}

void PendingExchange::respond(Response&& response) {
  const Executor executor = connection_->executor();
  asio::post(executor,
             [connection = std::move(connection_), response = std::move(response)] mutable {
               connection->send(std::move(response));
             });
}

}  // namespace

void serve_connection(Socket socket, Site& site) {
  auto connection = std::make_shared<Connection>(std::move(socket), site);
  const Executor executor = connection->executor();
  asio::dispatch(executor, [connection = std::move(connection)] { connection->start(); });
}

}  // namespace weir::http
