#include "weir/tables/storage/valkey_connection.h"

#include <fcntl.h>
#include <hiredis/hiredis.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/time.h>

#include <cerrno>
#include <format>
#include <new>
#include <system_error>
#include <utility>

#include "weir/base/text.h"

namespace weir::storage::valkey {
namespace {

Reply copy_of(const redisReply& raw) {
  switch (raw.type) {
    case REDIS_REPLY_INTEGER:
      return {.kind = Reply::Kind::integer, .integer = raw.integer};
    case REDIS_REPLY_STRING:
    case REDIS_REPLY_STATUS:
      return {.kind = Reply::Kind::text, .text = {raw.str, raw.len}};
    case REDIS_REPLY_ERROR:
      return {.kind = Reply::Kind::error, .text = {raw.str, raw.len}};
    case REDIS_REPLY_ARRAY: {
      Reply list{.kind = Reply::Kind::list};
      list.items.reserve(raw.elements);
      for (const auto* item : std::span(raw.element, raw.elements)) {
        list.items.push_back(copy_of(*item));
      }
      return list;
    }
    default:
      return {};
  }
}

std::string describe_socket_error(int number) {
  if (number == EAGAIN) return std::format("it was silent for {}", kSilenceTimeout);
  return std::generic_category().message(number);
}

}  // namespace

void Connection::Close::operator()(redisContext* context) const { redisFree(context); }

Connection::Connection(redisContext* context, Address address)
    : context_(context), address_(std::move(address)) {}

Result<Connection> Connection::open(const Address& address, const Login& login) {
  const timeval to_connect{.tv_sec = kConnectTimeout.count()};
  const timeval to_answer{.tv_sec = kSilenceTimeout.count()};
  redisOptions options{
      .type = REDIS_CONN_TCP, .connect_timeout = &to_connect, .command_timeout = &to_answer};
  options.endpoint.tcp.ip = address.host.c_str();
  options.endpoint.tcp.port = address.port;

  Connection connection(redisConnectWithOptions(&options), address);
  if (!connection.context_) throw std::bad_alloc();
  if (connection.context_->err != 0) return connection.broken(connection.context_->errstr);
  ::fcntl(connection.context_->fd, F_SETFD, FD_CLOEXEC);
  redisEnableKeepAlive(connection.context_.get());
  if (!login.user.empty() || !login.password.empty()) WEIR_TRY(connection.log_in(login));
  return connection;
}

Status Connection::log_in(const Login& login) {
  queue(login.user.empty() ? Words{"AUTH", login.password}
                           : Words{"AUTH", login.user, login.password});
  WEIR_TRY(flush());
  WEIR_LET(const Reply reply, receive());
  // The reply is not quoted: a server that knows no AUTH repeats its arguments.
  if (reply.kind == Reply::Kind::error) return broken("it refused the user or password");
  return {};
}

void Connection::queue(std::span<const std::string> words) {
  const auto announce = [&](char type, std::size_t size) {
    queued_.append(1, type).append(std::to_string(size)).append("\r\n");
  };
  announce('*', words.size());
  for (const auto& word : words) {
    announce('$', word.size());
    queued_.append(word).append("\r\n");
  }
}

// hiredis's own writer raises SIGPIPE, which would end a process that embeds Weir.
Status Connection::flush() {
  const std::string bytes = std::exchange(queued_, {});
  for (std::size_t done = 0; done < bytes.size();) {
    const auto sent = ::send(context_->fd, bytes.data() + done, bytes.size() - done, MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return broken(describe_socket_error(errno));
    if (sent > 0) done += static_cast<std::size_t>(sent);
  }
  return {};
}

Result<Reply> Connection::receive() {
  void* raw = nullptr;
  if (redisGetReply(context_.get(), &raw) != REDIS_OK) {
    return broken(context_->err == REDIS_ERR_IO ? describe_socket_error(errno) : context_->errstr);
  }
  const std::unique_ptr<void, decltype(&freeReplyObject)> owner(raw, freeReplyObject);
  return copy_of(*static_cast<const redisReply*>(raw));
}

bool Connection::hung_up() const {
  pollfd watched{.fd = context_->fd, .events = POLLIN};
  return ::poll(&watched, 1, 0) != 0;
}

std::unexpected<Error> Connection::broken(std::string_view reason) const {
  return fail(Code::unavailable, "Valkey at {} is unavailable: {}", address_.text(),
              printable(reason));
}

}  // namespace weir::storage::valkey
