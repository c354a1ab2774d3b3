#pragma once

#include <atomic>
#include <chrono>
#include <mutex>
#include <optional>
#include <vector>

#include "weir/base/clock.h"
#include "weir/base/error.h"
#include "weir/tables/storage/valkey_address.h"
#include "weir/tables/storage/valkey_connection.h"

namespace weir::storage::valkey {

// How long a node that has failed is left alone.
inline constexpr std::chrono::milliseconds kRest{250};

// One server and a pool of connections to it. Safe for any number of threads.
class Node {
 public:
  Node(Address address, Login login);

  // While the node is known to be down this fails at once, except for one caller now and then,
  // who finds out whether it is back. Every loan ends in `give_back` or `note_failure`.
  Result<Connection> borrow();
  void give_back(Connection connection);
  void note_failure(const Error& error);

  // Sends one command and waits for its reply.
  Result<Reply> ask(const Words& words);

  [[nodiscard]] bool is_down() const;

  // Whether it has a replica, by the cluster's map or by its own word since that was read. Such a
  // replica could take over even if it is cut off now.
  [[nodiscard]] bool has_heir() const { return has_heir_; }
  void set_has_heir(bool has) { has_heir_ = has; }

  [[nodiscard]] const Address& address() const { return address_; }

 private:
  const Address address_;
  const Login login_;
  std::atomic<bool> has_heir_ = false;

  mutable std::mutex mutex_;
  std::vector<Connection> idle_;
  std::optional<Error> outage_;
  Time next_attempt_;
};

}  // namespace weir::storage::valkey
