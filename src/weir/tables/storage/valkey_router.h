#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <vector>

#include "weir/base/clock.h"
#include "weir/base/error.h"
#include "weir/tables/storage/valkey_address.h"
#include "weir/tables/storage/valkey_node.h"
#include "weir/tables/storage/valkey_slots.h"

namespace weir::storage::valkey {

// Which node serves each slot, as far as is known. A wrong belief costs only a redirect. Safe for
// any number of threads, and its nodes live as long as it does.
class Router {
 public:
  explicit Router(Seeds seeds);

  // Asks the nodes, healthy ones first, until one gives its map. Blocks.
  Status learn();

  // Notes that the map may be out of date. `settle` then learns it again: in one thread, for which
  // no other waits, and not more often than once in kRest.
  void doubt() { doubted_ = true; }
  void settle();

  // Where a slot has no known owner, any node will do to say why.
  Node& owner(std::uint16_t slot);
  Node& follow(std::uint16_t slot, const Redirect& redirect);
  std::vector<Node*> primaries();

 private:
  Node& node_at(const Address& address);  // With `mutex_` held.
  std::vector<Node*> informants();
  void adopt(const std::vector<SlotRange>& ranges);

  const Seeds seeds_;
  std::atomic<bool> doubted_ = false;

  std::mutex learning_;
  Time next_lesson_;

  std::mutex mutex_;
  std::map<Address, Node> nodes_;
  std::vector<Node*> members_;  // Primaries and replicas in the latest map.
  std::vector<Node*> owners_;   // By slot.
};

}  // namespace weir::storage::valkey
