#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "weir/base/error.h"

namespace weir {

// Who may do something.
enum class Role : std::uint8_t {
  anyone,  // Health probes.
  user,    // Inference, and what describes a model.
  admin,   // What changes the server, or reveals other users' data.
};

// Decides from a client's key what it may do.
struct Access {
  std::optional<std::string> api_key;
  std::optional<std::string> admin_key;
  bool loopback = true;  // Only this machine can connect.

  // `key` is empty if the client sent none. Fails with Code::unauthenticated or Code::forbidden.
  // Its time does not depend on how much of a key is right.
  [[nodiscard]] Status allow(Role needed, std::string_view key) const;
};

// The key in a request's `authorization` ("Bearer KEY") or, without that, its `x-api-key`.
std::string_view presented_key(std::string_view authorization, std::string_view x_api_key);

// A request that has one of these came through a proxy, so its client need not be on this machine.
inline constexpr std::array kProxyHeaders{
    "forwarded", "via", "x-forwarded-for", "x-forwarded-host", "x-forwarded-proto", "x-real-ip"};

}  // namespace weir
