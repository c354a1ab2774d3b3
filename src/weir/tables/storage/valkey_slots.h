#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "weir/base/error.h"
#include "weir/tables/storage/valkey_address.h"
#include "weir/tables/storage/valkey_connection.h"

// Where Valkey Cluster keeps a key, and how it says so.
namespace weir::storage::valkey {

inline constexpr std::uint16_t kSlots = 16384;

std::uint16_t slot_of(std::string_view key);

struct SlotRange {
  std::uint16_t first = 0;
  std::uint16_t last = 0;
  std::vector<Address> nodes;  // The primary, then its replicas.
};

// Reads the reply of `asked` to CLUSTER SLOTS. A server that is in no cluster has every slot.
Result<std::vector<SlotRange>> parse_slots(const Reply& reply, const Address& asked);

struct Redirect {
  Address to;
  bool lasting = false;  // MOVED. Otherwise ASK, which holds for one command.
};

// The redirect that an error from `asked` is, if it is one.
std::optional<Redirect> parse_redirect(std::string_view error, const Address& asked);

}  // namespace weir::storage::valkey
