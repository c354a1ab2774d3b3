#include "weir/tables/receipts.h"

#include <algorithm>
#include <map>

#include "weir/base/text.h"

namespace weir::tables {
namespace {

constexpr std::uint64_t kWindow = 64;

void note(Receipt& receipt, std::uint64_t sequence) {
  if (sequence > receipt.highest) {
    const std::uint64_t rise = sequence - std::exchange(receipt.highest, sequence);
    receipt.window = rise < kWindow ? receipt.window << rise : 0;
  }
  if (const std::uint64_t age = receipt.highest - sequence; age < kWindow) {
    receipt.window |= std::uint64_t{1} << age;
  }
}

}  // namespace

Result<bool> Receipts::has(const PushId& id) const {
  const auto known = clients_.find(id.client);
  if (known == clients_.end() || id.sequence > known->second.highest) return false;
  const std::uint64_t age = known->second.highest - id.sequence;
  if (age >= kWindow) {
    return invalid("client {} has reached sequence {}, so {} is too old to tell from a retry",
                   quote(id.client), known->second.highest, id.sequence);
  }
  return ((known->second.window >> age) & 1U) != 0;
}

ReceiptChanges Receipts::plan(std::span<const PushId> ids) const {
  std::map<std::string, Receipt> noted;
  std::size_t count = clients_.size();
  for (const PushId& id : ids) {
    const auto known = clients_.find(id.client);
    const auto [at, first] =
        noted.try_emplace(id.client, known == clients_.end() ? Receipt() : known->second);
    count += first && known == clients_.end() ? 1 : 0;
    note(at->second, id.sequence);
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
