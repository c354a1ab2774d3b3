#include "weir/tables/receipts.h"

#include <algorithm>
#include <map>

namespace weir::tables {

Result<bool> Receipt::has(std::uint64_t sequence) const {
  if (sequence > highest) return false;
  if (highest - sequence < kWindow) return ((window >> (highest - sequence)) & 1U) != 0;
  return invalid(
      "sequence {} is too old: it is {} or more behind this client's {}, too far to tell from a "
      "retry",
      sequence, kWindow, highest);
}

void Receipt::add(std::uint64_t sequence) {
  if (sequence > highest) {
    window = sequence - highest < kWindow ? window << (sequence - highest) : 0;
    highest = sequence;
  }
  if (highest - sequence < kWindow) window |= std::uint64_t{1} << (highest - sequence);
}

Result<bool> Receipts::has(const PushId& id) const {
  const auto known = clients_.find(id.client);
  return known == clients_.end() ? false : known->second.has(id.sequence);
}

ReceiptChanges Receipts::plan(std::span<const PushId> ids) const {
  std::map<std::string, Receipt> noted;
  std::size_t count = clients_.size();
  for (const PushId& id : ids) {
    const auto known = clients_.find(id.client);
    const auto [at, first] =
        noted.try_emplace(id.client, known == clients_.end() ? Receipt() : known->second);
    count += first && known == clients_.end() ? 1 : 0;
    at->second.add(id.sequence);
    at->second.tick = tick_ + 1;
  }
  ReceiptChanges changes(noted.begin(), noted.end());
  if (count <= kMaxClients) return changes;

  // A tenth more go at once, so that this search is rare.
  std::vector<std::pair<std::uint64_t, std::string>> idle;
  for (const auto& [client, receipt] : clients_) {
    if (!noted.contains(client)) idle.emplace_back(receipt.tick, client);
  }
  std::ranges::sort(idle);
  idle.resize(std::min(idle.size(), count - kMaxClients + (kMaxClients / 10)));
  for (auto& [tick, client] : idle) changes.emplace_back(std::move(client), std::nullopt);
  return changes;
}

void Receipts::apply(const ReceiptChanges& changes) {
  for (const auto& [client, receipt] : changes) {
    if (receipt) {
      clients_[client] = *receipt;
      tick_ = std::max(tick_, receipt->tick);
    } else {
      clients_.erase(client);
    }
  }
}

}  // namespace weir::tables
