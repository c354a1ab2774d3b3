#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "weir/base/error.h"

namespace weir::storage::valkey {

struct Address {
  std::string host;
  std::uint16_t port = 0;

  [[nodiscard]] std::string text() const;
  auto operator<=>(const Address&) const = default;
};

// Secret: never part of a message.
struct Login {
  std::string user;
  std::string password;
};

// Where to learn the rest of a cluster from.
struct Seeds {
  std::vector<Address> addresses;
  Login login;
};

// Reads [valkey://|redis://][[USER]:PASSWORD@]HOST[:PORT][,HOST[:PORT]]... An error never quotes
// the URL, since a mistyped one may have its password anywhere.
Result<Seeds> parse_url(std::string_view url);

}  // namespace weir::storage::valkey
