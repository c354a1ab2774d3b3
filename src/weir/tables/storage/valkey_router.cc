#include "weir/tables/storage/valkey_router.h"

#include <algorithm>
#include <utility>

namespace weir::storage::valkey {
namespace {

Result<std::vector<SlotRange>> ask_for_slots(Node& node) {
  WEIR_LET(const Reply reply, node.ask({"CLUSTER", "SLOTS"}));
  return parse_slots(reply, node.address());
}

void add_once(std::vector<Node*>& nodes, Node* node) {
  if (!std::ranges::contains(nodes, node)) nodes.push_back(node);
}

}  // namespace

Router::Router(Seeds seeds) : seeds_(std::move(seeds)) {
  owners_.assign(kSlots, &node_at(seeds_.addresses.front()));
}

Status Router::learn() {
  Status first_failure;
  for (Node* node : informants()) {
    const auto ranges = ask_for_slots(*node);
    if (ranges) {
      adopt(*ranges);
      return {};
    }
    if (first_failure) first_failure = std::unexpected(ranges.error());
  }
  return first_failure;
}

void Router::settle() {
  if (!doubted_) return;
  const std::unique_lock lock(learning_, std::try_to_lock);
  if (!lock || Clock::now() < next_lesson_) return;
  doubted_ = false;
  if (!learn()) doubt();
  next_lesson_ = Clock::now() + kRest;
}

Node& Router::owner(std::uint16_t slot) {
  const std::scoped_lock lock(mutex_);
  return *owners_[slot];
}

Node& Router::follow(std::uint16_t slot, const Redirect& redirect) {
  const std::scoped_lock lock(mutex_);
  Node& node = node_at(redirect.to);
  if (redirect.lasting) {
    owners_[slot] = &node;
    doubt();  // Slots seldom move alone.
  }
  return node;
}

std::vector<Node*> Router::primaries() {
  const std::scoped_lock lock(mutex_);
  std::vector<Node*> nodes;
  for (Node* node : owners_) add_once(nodes, node);
  return nodes;
}

Node& Router::node_at(const Address& address) {
  return nodes_.try_emplace(address, address, seeds_.login).first->second;
}

std::vector<Node*> Router::informants() {
  const std::scoped_lock lock(mutex_);
  // In turns, so that a node which is cut off from the rest is not the only one ever asked.
  if (!members_.empty()) std::ranges::rotate(members_, members_.begin() + 1);
  std::vector<Node*> nodes = members_;
  for (const Address& seed : seeds_.addresses) add_once(nodes, &node_at(seed));
  std::ranges::stable_partition(nodes, [](const Node* node) { return !node->is_down(); });
  return nodes;
}

void Router::adopt(const std::vector<SlotRange>& ranges) {
  const std::scoped_lock lock(mutex_);
  std::vector<Node*> members;
  std::ranges::fill(owners_, &node_at(ranges.front().nodes.front()));
  for (const auto& [first, last, nodes] : ranges) {
    std::fill(owners_.begin() + first, owners_.begin() + last + 1, &node_at(nodes.front()));
    node_at(nodes.front()).set_has_heir(nodes.size() > 1);
    for (const Address& address : nodes) add_once(members, &node_at(address));
  }
  if (!std::ranges::is_permutation(members, members_)) members_ = std::move(members);
}

}  // namespace weir::storage::valkey
