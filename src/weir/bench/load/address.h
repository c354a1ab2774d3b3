#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "weir/base/error.h"

namespace weir::loadgen {

struct Address {
  bool grpc = false;
  bool tls = false;
  std::string host;  // An IPv6 address has no brackets.
  std::uint16_t port = 0;
  std::string path;  // Empty, or from its first slash.

  [[nodiscard]] std::string authority() const;  // "host:port"
  [[nodiscard]] std::string url() const;
};

// [http|https|grpc|grpcs://]HOST[:PORT][/PATH]
Result<Address> parse_address(std::string_view url);

}  // namespace weir::loadgen
