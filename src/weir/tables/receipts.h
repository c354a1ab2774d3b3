#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "weir/base/error.h"
#include "weir/tables/store.h"

namespace weir::tables {

// Which of a client's last 64 sequence numbers have been applied.
// The highest alone won't do, since a later push may overtake one that was partly applied.
struct Receipt {
  static constexpr std::uint64_t kWindow = 64;

  std::uint64_t highest = 0;
  std::uint64_t window = 0;  // Bit n stands for highest - n.
  std::uint64_t tick = 0;    // Greater for a client that pushed later.

  // Fails for a sequence too far behind to tell.
  [[nodiscard]] Result<bool> has(std::uint64_t sequence) const;
  void add(std::uint64_t sequence);
};

// Nothing stands for a client that is forgotten.
using ReceiptChanges = std::vector<std::pair<std::string, std::optional<Receipt>>>;

// The pushes that a table has applied, for its most recent clients. Not thread-safe.
class Receipts {
 public:
  static constexpr std::size_t kMaxClients = 10'000;

  // Fails if the push is too old to tell.
  [[nodiscard]] Result<bool> has(const PushId& id) const;

  // What recording these, for which has() is false, would change.
  [[nodiscard]] ReceiptChanges plan(std::span<const PushId> ids) const;
  void apply(const ReceiptChanges& changes);

 private:
  std::unordered_map<std::string, Receipt> clients_;
  std::uint64_t tick_ = 0;
};

}  // namespace weir::tables
