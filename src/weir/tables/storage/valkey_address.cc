#include "weir/tables/storage/valkey_address.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <optional>
#include <ranges>

#include "weir/base/text.h"

namespace weir::storage::valkey {
namespace {

constexpr std::uint16_t kDefaultPort = 6379;

Result<std::string_view> without_scheme(std::string_view url) {
  const auto end = url.find("://");
  if (end == std::string_view::npos) return url;
  const std::string scheme = lower(url.substr(0, end));
  if (scheme == "valkeys" || scheme == "rediss") {
    return fail(Code::unsupported, "Weir does not speak TLS to Valkey; use valkey://");
  }
  if (scheme != "valkey" && scheme != "redis") {
    return invalid("the Valkey URL must start with valkey:// or redis://");
  }
  return url.substr(end + 3);
}

Result<std::string> unescape(std::string_view text) {
  std::string plain;
  for (std::size_t i = 0; i < text.size(); ++i) {
    auto byte = static_cast<unsigned char>(text[i]);
    if (byte == '%') {
      const std::string_view digits = text.substr(i + 1, 2);
      const char* end = std::to_address(digits.end());
      if (digits.size() != 2 ||
          std::from_chars(std::to_address(digits.begin()), end, byte, 16).ptr != end) {
        return invalid("in the Valkey URL, a % of the user or password must be written %25");
      }
      i += 2;
    }
    plain += static_cast<char>(byte);
  }
  return plain;
}

Result<Login> parse_login(std::string_view text) {
  const auto colon = text.find(':');
  if (colon == std::string_view::npos) {
    return invalid("in the Valkey URL, the part before @ must be USER:PASSWORD or :PASSWORD");
  }
  Login login;
  WEIR_LET(login.user, unescape(text.substr(0, colon)));
  WEIR_LET(login.password, unescape(text.substr(colon + 1)));
  return login;
}

std::optional<Address> parse_address(std::string_view text) {
  std::optional<std::uint16_t> port = kDefaultPort;
  if (const auto colon = text.rfind(':'); colon != std::string_view::npos && !text.ends_with(']')) {
    port = parse_number<std::uint16_t>(text.substr(colon + 1));
    text = text.substr(0, colon);
  }
  const bool bracketed = text.starts_with('[') && text.ends_with(']');
  if (bracketed) text = text.substr(1, text.size() - 2);
  const std::string_view marks = bracketed ? ":." : ".-_";
  const bool is_host = !text.empty() && std::ranges::all_of(text, [&](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || marks.contains(c);
  });
  if (!is_host || !port || *port == 0) return std::nullopt;
  return Address{std::string(text), *port};
}

}  // namespace

std::string Address::text() const { return host_and_port(host, port); }

Result<Seeds> parse_url(std::string_view url) {
  WEIR_LET(std::string_view rest, without_scheme(trim(url)));
  Seeds seeds;
  if (const auto at = rest.rfind('@'); at != std::string_view::npos) {
    WEIR_LET(seeds.login, parse_login(rest.substr(0, at)));
    rest.remove_prefix(at + 1);
  }
  if (const auto path = rest.find_first_of("/?"); path != std::string_view::npos) {
    if (rest.substr(path) != "/" && rest.substr(path) != "/0") {
      return invalid("the Valkey URL takes no options, and no database other than 0");
    }
    rest = rest.substr(0, path);
  }
  for (const auto part : std::views::split(rest, ',')) {
    auto address = parse_address(trim(std::string_view(part)));
    if (!address) {
      return invalid(
          "address {} of the Valkey URL must be HOST or HOST:PORT, with a port of 1 to "
          "65535",
          seeds.addresses.size() + 1);
    }
    seeds.addresses.push_back(*std::move(address));
  }
  if (seeds.addresses.empty()) return invalid("the Valkey URL names no host");
  return seeds;
}

}  // namespace weir::storage::valkey
