#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "weir/base/error.h"
#include "weir/tables/storage/valkey_address.h"

struct redisContext;

namespace weir::storage::valkey {

inline constexpr std::chrono::seconds kConnectTimeout{2};
inline constexpr std::chrono::seconds kSilenceTimeout{5};  // With no byte sent or received.

// A command and its arguments, which may hold any bytes.
using Words = std::vector<std::string>;

struct Reply {
  enum class Kind : std::uint8_t { nil, integer, text, list, error };

  Kind kind = Kind::nil;
  std::int64_t integer = 0;
  std::string text;
  std::vector<Reply> items;
};

// A blocking connection to one server, for one thread at a time. Of no use after any failure.
class Connection {
 public:
  static Result<Connection> open(const Address& address, const Login& login);

  // Queues a command for `flush`. Each has one reply, and replies come in order.
  void queue(std::span<const std::string> words);
  Status flush();
  Result<Reply> receive();

  // Whether the server has closed this connection while it was idle.
  [[nodiscard]] bool hung_up() const;

 private:
  struct Close {
    void operator()(redisContext* context) const;
  };

  Connection(redisContext* context, Address address);
  Status log_in(const Login& login);
  [[nodiscard]] std::unexpected<Error> broken(std::string_view reason) const;

  std::unique_ptr<redisContext, Close> context_;
  Address address_;
  std::string queued_;
};

}  // namespace weir::storage::valkey
