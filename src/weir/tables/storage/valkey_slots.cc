#include "weir/tables/storage/valkey_slots.h"

#include <array>
#include <ranges>
#include <utility>

#include "weir/base/text.h"

namespace weir::storage::valkey {
namespace {

// CRC-16/XMODEM, as the cluster specification has it.
constexpr auto kCrcOfByte = [] {
  std::array<std::uint16_t, 256> table{};
  for (unsigned byte = 0; byte < table.size(); ++byte) {
    unsigned crc = byte << 8U;
    for (int bit = 0; bit < 8; ++bit) crc = (crc << 1U) ^ ((crc & 0x8000U) != 0 ? 0x1021U : 0U);
    table[byte] = static_cast<std::uint16_t>(crc);
  }
  return table;
}();

// A node that doesn't know a host means "the one at which you reached me".
std::optional<Address> announced(std::string_view host, std::int64_t port, const Address& asked) {
  if (port <= 0 || !std::in_range<std::uint16_t>(port) || host == "?") return std::nullopt;
  return Address{host.empty() ? asked.host : std::string(host), static_cast<std::uint16_t>(port)};
}

std::optional<SlotRange> parse_range(const std::vector<Reply>& items, const Address& asked) {
  if (items.size() < 3) return std::nullopt;
  const auto first = items[0].integer;
  const auto last = items[1].integer;
  if (first < 0 || first > last || last >= kSlots) return std::nullopt;
  SlotRange range{static_cast<std::uint16_t>(first), static_cast<std::uint16_t>(last)};
  for (const Reply& node : items | std::views::drop(2)) {
    if (node.items.size() < 2) return std::nullopt;
    auto address = announced(node.items[0].text, node.items[1].integer, asked);
    if (!address && range.nodes.empty()) return std::nullopt;
    if (address) range.nodes.push_back(*std::move(address));
  }
  return range;
}

}  // namespace

std::uint16_t slot_of(std::string_view key) {
  if (const auto open = key.find('{'); open != std::string_view::npos) {
    const auto close = key.find('}', open);
    if (close != std::string_view::npos && close > open + 1) {
      key = key.substr(open + 1, close - open - 1);
    }
  }
  unsigned crc = 0;
  for (const char c : key) {
    crc = (crc << 8U) ^ kCrcOfByte[((crc >> 8U) ^ static_cast<unsigned char>(c)) & 0xFFU];
  }
  return static_cast<std::uint16_t>(crc % kSlots);
}

Result<std::vector<SlotRange>> parse_slots(const Reply& reply, const Address& asked) {
  if (reply.kind == Reply::Kind::error) {
    if (reply.text.contains("cluster support disabled")) {
      return std::vector<SlotRange>{{0, kSlots - 1, {asked}}};
    }
    return fail(Code::unavailable, "Valkey at {} refused CLUSTER SLOTS: {}", asked.text(),
                printable(reply.text));
  }
  std::vector<SlotRange> ranges;
  for (const Reply& item : reply.items) {
    auto range = parse_range(item.items, asked);
    if (!range) {
      return fail(Code::unavailable, "Valkey at {} names no usable address for some of its slots",
                  asked.text());
    }
    ranges.push_back(*std::move(range));
  }
  if (ranges.empty()) {
    return fail(Code::unavailable,
                "Valkey at {} has no slots assigned; `valkey-cli --cluster create` does that",
                asked.text());
  }
  return ranges;
}

std::optional<Redirect> parse_redirect(std::string_view error, const Address& asked) {
  const bool lasting = error.starts_with("MOVED ");
  if (!lasting && !error.starts_with("ASK ")) return std::nullopt;
  const std::string_view target = error.substr(error.rfind(' ') + 1);
  const auto colon = target.rfind(':');
  if (colon == std::string_view::npos) return std::nullopt;
  const auto port = parse_number<std::int64_t>(target.substr(colon + 1));
  auto to = announced(target.substr(0, colon), port.value_or(0), asked);
  if (!to) return std::nullopt;
  return Redirect{*std::move(to), lasting};
}

}  // namespace weir::storage::valkey
