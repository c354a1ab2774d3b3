#include "weir/bench/load/address.h"

#include <algorithm>
#include <format>

#include "weir/base/text.h"

namespace weir::loadgen {
namespace {

Status read_authority(std::string_view authority, Address& address) {
  std::string_view host = authority;
  address.port = address.tls ? 443 : 80;
  if (const auto colon = authority.rfind(':');
      colon != std::string_view::npos && !authority.ends_with(']')) {
    host = authority.substr(0, colon);
    address.port = parse_number<std::uint16_t>(authority.substr(colon + 1)).value_or(0);
    if (address.port == 0) return invalid("its port must be from 1 to 65535");
  }
  if (host.starts_with('[') && host.ends_with(']')) {
    host = host.substr(1, host.size() - 2);
  } else if (host.contains(':')) {
    return invalid("an IPv6 address must be in brackets");
  }
  if (host.empty()) return invalid("it has no host");
  address.host = host;
  return {};
}

Result<Address> read_address(std::string_view url) {
  if (!std::ranges::all_of(url, [](char c) { return c > ' ' && c < '\x7f'; })) {
    return invalid("spaces and characters outside ASCII must be percent-encoded");
  }
  Address address;
  if (const auto end = url.find("://"); end != std::string_view::npos) {
    const std::string scheme = lower(url.substr(0, end));
    address.grpc = scheme == "grpc" || scheme == "grpcs";
    address.tls = scheme == "https" || scheme == "grpcs";
    if (!address.grpc && !address.tls && scheme != "http") {
      return invalid("it must begin with http://, https://, grpc:// or grpcs://");
    }
    url.remove_prefix(end + 3);
  }
  const std::string_view authority = url.substr(0, url.find('/'));
  WEIR_TRY(read_authority(authority, address));
  address.path = url.substr(authority.size());
  if (address.path == "/") address.path.clear();
  if (address.grpc && !address.path.empty()) return invalid("a gRPC address has no path");
  return address;
}

}  // namespace

std::string Address::authority() const { return host_and_port(host, port); }

std::string Address::url() const {
  return std::format("{}{}://{}{}", grpc ? "grpc" : "http", tls ? "s" : "", authority(), path);
}

Result<Address> parse_address(std::string_view url) {
  // Without the URL, which would show the password.
  if (url.contains('@')) return invalid("the URL may not hold a user or password; use --api-key");
  return WEIR_WITHIN("the URL " + quote(url), read_address(trim(url)));
}

}  // namespace weir::loadgen
