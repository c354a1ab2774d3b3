#include "weir/tables/storage/valkey_node.h"

#include <utility>

#include "weir/base/log.h"

namespace weir::storage::valkey {

Node::Node(Address address, Login login) : address_(std::move(address)), login_(std::move(login)) {}

Result<Connection> Node::borrow() {
  {
    const std::scoped_lock lock(mutex_);
    if (outage_) {
      if (Clock::now() < next_attempt_) return std::unexpected(*outage_);
      next_attempt_ = Clock::now() + kConnectTimeout + kSilenceTimeout;
    }
    while (!idle_.empty()) {
      Connection connection = std::move(idle_.back());
      idle_.pop_back();
      if (!connection.hung_up()) return connection;
    }
  }
  auto connection = Connection::open(address_, login_);
  if (!connection) note_failure(connection.error());
  return connection;
}

void Node::give_back(Connection connection) {
  constexpr std::size_t kMostIdle = 32;
  const std::scoped_lock lock(mutex_);
  if (outage_) log::info("Valkey at {} is back", address_.text());
  outage_.reset();
  if (idle_.size() < kMostIdle) idle_.push_back(std::move(connection));
}

void Node::note_failure(const Error& error) {
  const std::scoped_lock lock(mutex_);
  if (!outage_) log::warning("{}", error.message);
  outage_ = error;
  next_attempt_ = Clock::now() + kRest;
  idle_.clear();
}

Result<Reply> Node::ask(const Words& words) {
  WEIR_LET(Connection connection, borrow());
  connection.queue(words);
  auto reply = connection.flush().and_then([&] { return connection.receive(); });
  if (reply) {
    give_back(std::move(connection));
  } else {
    note_failure(reply.error());
  }
  return reply;
}

bool Node::is_down() const {
  const std::scoped_lock lock(mutex_);
  return outage_.has_value();
}

}  // namespace weir::storage::valkey
